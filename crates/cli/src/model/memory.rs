//! Whether a model can fit in this machine's memory.

use std::fs::read_to_string;
use std::process::Command;

use anyhow::{Result, ensure};
use indicatif::DecimalBytes;

/// A container's limit, under cgroups 2 and 1.
const CONTAINER_LIMITS: [&str; 2] = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
/// Assumed where the system does not say.
const PLENTY: u64 = 256_000_000_000;

fn installed() -> Option<u64> {
    if cfg!(target_os = "macos") {
        let answer = Command::new("sysctl").args(["-n", "hw.memsize"]).output().ok()?;
        return String::from_utf8_lossy(&answer.stdout).trim().parse().ok();
    }
    let table = read_to_string("/proc/meminfo").ok()?;
    let kibibytes = table.lines().find_map(|line| line.strip_prefix("MemTotal:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}

/// Given the weights alone, so it refuses only what cannot fit.
pub fn check_fits(weight_bytes: u64) -> Result<()> {
    let limits = CONTAINER_LIMITS.iter().filter_map(|path| read_to_string(path).ok()?.trim().parse().ok());
    let memory = limits.fold(installed().unwrap_or(PLENTY), u64::min);
    ensure!(
        weight_bytes <= memory,
        "this model will not fit: its weights need {} of memory, and the limit here is {}. Choose a smaller one",
        DecimalBytes(weight_bytes),
        DecimalBytes(memory)
    );
    Ok(())
}
