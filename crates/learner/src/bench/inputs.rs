//! The tokens of each run. The engine keeps what it has computed, so work that is meant to be new gets unseen ones.

use std::ops::Range;

use thumbwheel_model::{ChatCodec, ModelConfig, Sequence, noise};

use super::{BenchOptions, Workload};
use crate::{Error, Example, Result};

const DECODED_TOKENS: usize = 32;
const PREFILLED_TOKENS: usize = 128;
const STEP_REPLIES: usize = 4;
const STEP_REPLY_TOKENS: usize = 40;
/// Two of a usual length, which differ from their first token.
const QUESTIONS: [&str; 2] = ["How can I save money on groceries?", "Why is the sky blue?"];

pub enum Work {
    /// One reply for each seed.
    Sample {
        prompt: Vec<u32>,
        seeds: Range<u64>,
        max_tokens: usize,
    },
    Step(Vec<Example>),
}

pub struct Inputs {
    /// The system prompt that was asked for, if any.
    system: Vec<u32>,
    /// What the chat template puts before a question, and the length of the question with all that follows it.
    template: (Vec<u32>, usize),
    prompt_tokens: Option<usize>,
    reply_tokens: Option<usize>,
    pub replies: usize,
    vocabulary: u32,
    seed: u64,
}

impl Inputs {
    pub fn new(config: &ModelConfig, codec: &ChatCodec, options: &BenchOptions) -> Result<Self> {
        let ask = |question| {
            let system = options.system.as_deref().map(|system| ("system", system));
            codec.prompt(&system.into_iter().chain([("user", question)]).collect::<Vec<_>>(), usize::MAX)
        };
        let (mut opening, other) = (ask(QUESTIONS[0])?, ask(QUESTIONS[1])?);
        let shared = opening.iter().zip(&other).take_while(|(one, other)| one == other).count();
        let question_tokens = opening.split_off(shared).len().max(1);

        let mut inputs = Self {
            system: Vec::new(),
            template: (Vec::new(), question_tokens),
            prompt_tokens: options.prompt_tokens,
            reply_tokens: options.reply_tokens,
            replies: options.replies.unwrap_or(STEP_REPLIES),
            vocabulary: config.vocabulary as u32,
            seed: options.seed,
        };
        // A system prompt takes the place of the template's own.
        match (options.system_tokens, &options.system) {
            (Some(tokens), _) if tokens >= config.context => return Err(too_long(tokens, config.context)),
            (Some(tokens), _) => inputs.system = inputs.unseen(0, tokens),
            (None, Some(_)) => inputs.system = opening,
            (None, None) => inputs.template.0 = opening,
        }
        Ok(inputs)
    }

    pub fn replayed(&self) -> usize {
        self.replies - self.replies.div_ceil(STEP_REPLIES)
    }

    /// The start that all prompts share, and the lengths of the rest of a prompt and of a reply.
    fn shape(&self, workload: Workload) -> (Vec<u32>, usize, usize) {
        let reply = match workload {
            Workload::Prefill => return (self.system.clone(), self.prompt_tokens.unwrap_or(PREFILLED_TOKENS), 1),
            Workload::Decode | Workload::DecodeFour => self.reply_tokens.unwrap_or(DECODED_TOKENS),
            Workload::Step | Workload::StepUncached => self.reply_tokens.unwrap_or(STEP_REPLY_TOKENS),
        };
        match self.prompt_tokens {
            Some(tokens) => (self.system.clone(), tokens, reply),
            None => ([self.system.as_slice(), &self.template.0].concat(), self.template.1, reply),
        }
    }

    pub fn check_room(&self, workload: Workload, context: usize) -> Result<()> {
        let (shared, own, reply) = self.shape(workload);
        match shared.len().saturating_add(own).saturating_add(reply) {
            tokens if tokens > context => Err(too_long(tokens, context)),
            _ => Ok(()),
        }
    }

    /// The tokens of a prompt, and those that a run is credited with.
    pub fn size(&self, workload: Workload) -> (usize, usize) {
        let (shared, own, reply) = self.shape(workload);
        let credited = match workload {
            Workload::Decode => reply,
            Workload::DecodeFour => 4 * reply,
            Workload::Prefill => own,
            Workload::Step | Workload::StepUncached => self.replies * reply,
        };
        (shared.len() + own, credited)
    }

    /// Pass 0 is the warm-up, which leaves behind whatever the later passes are meant to find cached.
    pub fn work(&self, workload: Workload, pass: usize) -> Work {
        let (shared, own, reply) = self.shape(workload);
        let prompt = |number: usize| [shared.as_slice(), &self.unseen(1 + 2 * number, own)].concat();
        let sample = |number, replies: u64| {
            let first = pass as u64 * replies;
            Work::Sample { prompt: prompt(number), seeds: first..first + replies, max_tokens: reply }
        };
        let step = |replayed: usize| {
            let example = |place: usize| {
                let number = if place < replayed { place } else { pass * self.replies + place };
                let sequence = Sequence { prompt: prompt(number), reply: self.unseen(2 + 2 * number, reply) };
                Example { sequence, label: if place.is_multiple_of(2) { 1.0 } else { -1.0 } }
            };
            Work::Step((0..self.replies).map(example).collect())
        };
        match workload {
            Workload::Decode => sample(0, 1),
            Workload::DecodeFour => sample(0, 4),
            Workload::Prefill => sample(pass, 1),
            Workload::Step => step(self.replayed()),
            Workload::StepUncached => step(0),
        }
    }

    fn unseen(&self, number: usize, count: usize) -> Vec<u32> {
        let key = noise::key(self.seed, number);
        (0..count as u32).map(|place| noise::mix(key.wrapping_add(place)) % self.vocabulary).collect()
    }
}

fn too_long(tokens: usize, context: usize) -> Error {
    Error::Input(format!(
        "the benchmark needs a context of at least {tokens} tokens, and this one has {context}. Ask for fewer tokens"
    ))
}
