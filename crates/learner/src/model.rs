//! A policy together with the codec that turns conversations into its tokens.

use std::rc::Rc;

use thumbwheel_feedback::{FinishReason, Message, Reply};
use thumbwheel_model::{ChatCodec, Policy, Sampled, Sampling, Sequence, Weights, noise};

use crate::Result;

#[derive(Clone)]
pub struct Model {
    /// What its replies are logged under.
    pub id: String,
    pub policy: Rc<dyn Policy>,
    pub codec: Rc<ChatCodec>,
}

impl Model {
    /// Drops old turns to leave `reply_room` tokens, or a quarter of the context if that is less. A last turn that is
    /// too long for that goes with no old turns, and may take all but one token.
    pub fn prompt(&self, messages: &[Message], reply_room: usize) -> Result<Vec<u32>> {
        let context = self.policy.config().context;
        match self.prompt_within(messages, context - reply_room.min(context / 4).max(1)) {
            Err(thumbwheel_model::Error::ContextExceeded { tokens, .. }) => {
                Ok(self.prompt_within(messages, tokens.min(context - 1))?)
            }
            prompt => Ok(prompt?),
        }
    }

    /// A reply given as text. Old turns are dropped to fit it; it is never cut.
    pub fn sequence(&self, messages: &[Message], reply: &str, finished: bool) -> Result<Sequence> {
        let (config, reply) = (self.policy.config(), self.codec.reply(reply, finished)?);
        let prompt = match self.prompt_within(messages, config.context.saturating_sub(reply.len())) {
            Err(thumbwheel_model::Error::ContextExceeded { tokens, .. }) => {
                Err(thumbwheel_model::Error::ContextExceeded { tokens: tokens + reply.len(), limit: config.context })
            }
            prompt => prompt,
        }?;
        let sequence = Sequence { prompt, reply };
        config.check_sequence(&sequence)?;
        Ok(sequence)
    }

    fn prompt_within(&self, messages: &[Message], room: usize) -> thumbwheel_model::Result<Vec<u32>> {
        let turns: Vec<_> = messages.iter().map(|message| (message.role.name(), message.content.as_str())).collect();
        self.codec.prompt(&turns, room)
    }

    /// This model's own reply is the ids that were sampled, which its text might not encode back to.
    pub(crate) fn logged_sequence(&self, reply: &Reply) -> Result<Sequence> {
        if reply.model != self.id {
            return self.sequence(&reply.messages, &reply.text, reply.finish_reason == FinishReason::Stop);
        }
        let sequence = Sequence { prompt: reply.prompt_ids.clone(), reply: reply.token_ids.clone() };
        self.policy.config().check_sequence(&sequence)?;
        Ok(sequence)
    }

    pub(crate) fn sampling(&self, weights: Weights, temperature: f32, max_tokens: usize) -> Sampling {
        Sampling { temperature, max_tokens, end_tokens: self.codec.end_tokens().to_vec(), weights, conversation: false }
    }
}

pub(crate) fn finish_reason(sampled: &Sampled) -> FinishReason {
    if sampled.finished { FinishReason::Stop } else { FinishReason::Length }
}

/// The seed of item `index` of something that has `seed`.
pub fn child_seed(seed: u64, index: usize) -> u64 {
    u64::from(noise::key(seed, index)) << 32 | u64::from(noise::key(!seed, index))
}
