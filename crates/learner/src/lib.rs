//! The loop from reactions to new versions of the model. The browser and the command line both run it.

mod error;
mod model;
mod reward;
mod session;
mod step;

pub use error::{Error, Result};
pub use model::{Model, child_seed};
pub use reward::{Candidate, HeadReward, Prompt, Reward};
pub use session::*;
pub use step::{Example, Groups, REWARDS_LEFT_OUT, Stepper};
