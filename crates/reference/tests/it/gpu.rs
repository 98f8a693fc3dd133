//! burn-wgpu, with a GPU and without one.

use pollster::block_on;
use thumbwheel_model::{FullSpeed, SampleRequest};
use thumbwheel_reference::BurnDevice::{Cpu, Wgpu};

use crate::tiny::*;

#[test]
fn burn_wgpu_equals_burn_on_the_cpu() {
    let sequences = sequences(&[(4, 5), (2, 3)]);
    let requests = [3, 5].map(|seed| SampleRequest { prompt: tokens(seed as usize, seed), seed });
    let [on_gpu, on_cpu] = [Wgpu, Cpu].map(|device| {
        let policy = &*adapted(device);
        let replies = sample(policy, &requests, &sampling(0.7, 3)).unwrap();
        let features = block_on(policy.features(&sequences, &FullSpeed)).unwrap();
        [
            replies.into_iter().flat_map(|reply| reply.logprobs).collect(),
            features.concat(),
            gradient(policy, &sequences),
        ]
    });
    on_gpu.iter().zip(&on_cpu).for_each(|(found, expected)| assert_close(found, expected));
}

/// Runs itself again in a process that finds no Vulkan driver, and no OpenGL one to fall back on.
#[cfg(target_os = "linux")]
#[test]
fn no_gpu_is_an_error() {
    const NO_DRIVER: &str = "no-such-driver.json";
    if std::env::var("VK_DRIVER_FILES").is_ok_and(|files| files == NO_DRIVER) {
        return crate::errors::assert_refused(base(Wgpu), "no_gpu", "burn-wgpu");
    }
    let child = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "gpu::no_gpu_is_an_error"])
        .envs(["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"].map(|name| (name, NO_DRIVER)))
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&child.stdout);
    assert!(child.status.success() && report.contains("1 passed"), "{report}");
}
