//! Pre-trains the pocket model and writes its folder.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use thumbwheel_reference::pretrain;

const STEPS_A_REPORT: usize = 100;

/// Pre-trains the pocket model, on one core, and writes it as a Hugging Face folder.
#[derive(Parser)]
struct Arguments {
    /// The folder to write. A model that is there is replaced
    #[arg(long)]
    out: PathBuf,
    /// Decides the tokenizer, the first weights and every conversation
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Each is 1,024 tokens
    #[arg(long, default_value_t = 2000)]
    steps: usize,
}

fn main() -> Result<()> {
    let Arguments { out, seed, steps } = Arguments::parse();
    fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;

    let bar = ProgressBar::new(steps as u64).with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} {eta}")?);
    let mut losses = Vec::new();
    let files = pretrain(seed, steps, &mut |loss| {
        bar.inc(1);
        losses.push(loss);
        let step = bar.position();
        if losses.len() == STEPS_A_REPORT || step == steps as u64 {
            let mean = losses.iter().sum::<f32>() / losses.len() as f32;
            bar.suspend(|| eprintln!("step {step}: loss {mean:.4}"));
            losses.clear();
        }
    })?;
    bar.finish_and_clear();

    for (name, bytes) in files {
        let path = out.join(name);
        fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
