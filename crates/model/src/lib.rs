//! Weights, tokenizer, chat template, LoRA, sampling, log-probs and their gradients.
//!
//! [`Policy`] is all that the rest of Thumbwheel sees of a model. It deals in token ids; [`ChatCodec`] turns
//! conversations into those.

mod adapter;
mod config;
mod error;
mod policy;

pub use adapter::{Adapter, AdapterSpec, LoraWeights, Projection};
pub use config::ModelConfig;
pub use error::{Error, Result};
pub use policy::*;
pub use thumbwheel_kernels::{Counters, noise};
