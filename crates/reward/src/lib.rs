//! Reward heads: logistic models of "will this reply be liked", on the features of the frozen trunk.

mod fit;
mod head;

pub use fit::Evidence;
pub use head::RewardHead;
