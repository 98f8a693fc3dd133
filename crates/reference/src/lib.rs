//! The transformer in plain Burn, and the pocket model's pre-trainer.
//!
//! It is a working backend, the oracle for our kernels, and the baseline that they must beat. So it shares no
//! arithmetic with them: only the sampling noise, which is what makes their replies comparable.

mod attention;
mod checkpoint;
mod device;
#[cfg(feature = "wgpu")]
mod gpu;
mod lora;
mod optimizer;
mod policy;
#[cfg(not(target_arch = "wasm32"))]
mod pretrain;
mod sampling;
mod scoring;
mod transformer;
#[cfg(not(target_arch = "wasm32"))]
pub mod world;

use std::rc::Rc;

use thumbwheel_model::{ModelConfig, Policy, Result};

pub use device::{BurnDevice, Opened};
#[cfg(not(target_arch = "wasm32"))]
pub use pretrain::pretrain;

impl Opened {
    /// A policy over the weights in `shards`, each of which is a whole safetensors file.
    pub fn load(&self, config: ModelConfig, shards: &[&[u8]]) -> Result<Rc<dyn Policy>> {
        let model = checkpoint::load(config, shards, self)?;
        Ok(Rc::new(policy::BurnPolicy::new(Rc::new(model), self.hardware.clone())))
    }
}

/// Opens the device and loads. A browser may not block, so it takes those two steps itself.
#[cfg(not(target_arch = "wasm32"))]
pub fn load(config: ModelConfig, shards: &[&[u8]], device: BurnDevice) -> Result<Rc<dyn Policy>> {
    pollster::block_on(device.open())?.load(config, shards)
}
