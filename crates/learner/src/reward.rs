//! What a sampled reply is worth, for the methods that sample.

use std::rc::Rc;

use async_trait::async_trait;
use serde_json::{Map, Value};
use thumbwheel_feedback::{FinishReason, Message};
use thumbwheel_model::{Pace, Policy, Sequence};
use thumbwheel_reward::RewardHead;

use crate::Result;

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub messages: Vec<Message>,
    /// The rest of its row in a file: a right answer, say.
    pub columns: Map<String, Value>,
}

pub struct Candidate<'a> {
    pub prompt: &'a Prompt,
    pub text: String,
    pub finish_reason: FinishReason,
    pub sequence: Sequence,
}

#[async_trait(?Send)]
pub trait Reward {
    /// One for each candidate. A candidate whose reward is not finite is left out of the step.
    async fn rewards(&self, candidates: &[Candidate<'_>], pace: &dyn Pace) -> Result<Vec<f32>>;
}

pub struct HeadReward {
    pub policy: Rc<dyn Policy>,
    pub head: RewardHead,
}

#[async_trait(?Send)]
impl Reward for HeadReward {
    async fn rewards(&self, candidates: &[Candidate<'_>], pace: &dyn Pace) -> Result<Vec<f32>> {
        let sequences: Vec<_> = candidates.iter().map(|candidate| candidate.sequence.clone()).collect();
        Ok(self.head.log_odds(self.policy.as_ref(), &sequences, pace).await?)
    }
}
