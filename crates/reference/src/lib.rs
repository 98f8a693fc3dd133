//! The transformer in plain Burn, and the pocket model's pre-trainer.
//!
//! It is a working backend, the oracle for our kernels, and the baseline that they must beat. So it shares no
//! arithmetic with them: only the sampling noise, which is what makes their replies comparable.

mod attention;
mod checkpoint;
mod device;
mod lora;
mod optimizer;
mod policy;
mod pretrain;
mod sampling;
mod scoring;
mod transformer;
pub mod world;

use std::rc::Rc;

use thumbwheel_model::{ModelConfig, Policy, Result};

pub use device::BurnDevice;
pub use pretrain::pretrain;

/// A policy over the weights in `shards`, each of which is a whole safetensors file.
pub fn load(config: ModelConfig, shards: &[&[u8]], device: BurnDevice) -> Result<Rc<dyn Policy>> {
    Ok(Rc::new(policy::BurnPolicy::new(checkpoint::load(config, shards, device)?)))
}
