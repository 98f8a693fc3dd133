//! The loop from reactions to new versions of the model. The browser and the command line both run it.

pub mod bench;
mod dataset;
mod error;
mod model;
mod raters;
mod reward;
mod session;
mod simulate;
mod step;

pub use dataset::{RowEncoder, batches};
pub use error::{Error, Result};
pub use model::{Model, child_seed};
pub use raters::{Choice, Opinion, RULES, Rater, Rule, RuleRater};
pub use reward::{Candidate, HeadReward, Prompt, Reward};
pub use session::*;
pub use simulate::{Answer, Round, Simulation};
pub use step::{Example, Groups, REWARDS_LEFT_OUT, Stepper};
