//! The pocket model's tokenizer, and its conversations as ChatML tokens.

use anyhow::{Result, anyhow};
use rand_pcg::Pcg64;
use tokenizers::models::TrainerWrapper;
use tokenizers::models::bpe::{BPE, BpeTrainer};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::digits::Digits;
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::{AddedToken, Tokenizer};

use crate::world::{Conversation, DECLINE};

pub(super) const VOCABULARY: usize = 1000;
/// Each has its index as its id.
pub(super) const SPECIAL_TOKENS: [&str; 3] = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"];
pub(super) const PAD: u32 = 0;
pub(super) const START: u32 = 1;
pub(super) const END: u32 = 2;
const TRAINING_TURNS: usize = 4000;

pub(super) struct Text {
    tokenizer: Tokenizer,
}

/// Tokens, each marked if the assistant says it.
#[derive(Default)]
pub(super) struct Transcript {
    pub tokens: Vec<u32>,
    pub is_reply: Vec<bool>,
}

impl Transcript {
    fn extend(&mut self, tokens: &[u32], is_reply: bool) {
        self.tokens.extend(tokens);
        self.is_reply.resize(self.tokens.len(), is_reply);
    }
}

fn tokenizer_error(error: tokenizers::Error) -> anyhow::Error {
    anyhow!("the tokenizer failed: {error}")
}

impl Text {
    /// Byte-level BPE, so that any text encodes, with each digit a token of its own.
    pub fn train(rng: &mut Pcg64) -> Result<Self> {
        let mut corpus = Vec::new();
        for _ in 0..TRAINING_TURNS {
            let conversation = Conversation::begin(rng);
            let turn = conversation.turn(rng);
            corpus.extend(conversation.system.map(|system| format!("system\n{system}")));
            // Words from outside the world get no tokens of their own, which is how the model can tell them.
            if turn.reply != DECLINE {
                corpus.push(format!("user\n{}", turn.prompt));
            }
            corpus.push(format!("assistant\n{}", turn.reply));
        }
        let mut trainer: TrainerWrapper = BpeTrainer::builder()
            .vocab_size(VOCABULARY)
            .show_progress(false)
            .special_tokens(SPECIAL_TOKENS.map(|token| AddedToken::from(token, true)).into())
            .initial_alphabet(ByteLevel::alphabet().into_iter().collect())
            .build()
            .into();
        let bytes = ByteLevel::new(false, true, true);
        let mut tokenizer = Tokenizer::new(BPE::default());
        tokenizer.with_pre_tokenizer(Some(Sequence::new(vec![Digits::new(true).into(), bytes.into()])));
        tokenizer.with_decoder(Some(bytes));
        tokenizer.train(&mut trainer, corpus.iter()).map_err(tokenizer_error)?;
        Ok(Self { tokenizer })
    }

    pub fn to_json(&self) -> Result<String> {
        self.tokenizer.to_string(false).map_err(tokenizer_error)
    }

    fn encode(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(tokenizer_error)?.get_ids().into())
    }

    fn append(&self, transcript: &mut Transcript, role: &str, content: &str) -> Result<()> {
        let is_reply = role == "assistant";
        transcript.extend(&[START], false);
        transcript.extend(&self.encode(&format!("{role}\n"))?, false);
        transcript.extend(&self.encode(content)?, is_reply);
        transcript.extend(&[END], is_reply);
        transcript.extend(&self.encode("\n")?, false);
        Ok(())
    }

    /// The first `length` tokens of a new conversation.
    pub fn conversation(&self, length: usize, rng: &mut Pcg64) -> Result<Transcript> {
        let (conversation, mut transcript) = (Conversation::begin(rng), Transcript::default());
        if let Some(system) = &conversation.system {
            self.append(&mut transcript, "system", system)?;
        }
        while transcript.tokens.len() < length {
            let turn = conversation.turn(rng);
            self.append(&mut transcript, "user", &turn.prompt)?;
            self.append(&mut transcript, "assistant", &turn.reply)?;
        }
        transcript.tokens.truncate(length);
        transcript.is_reply.truncate(length);
        Ok(transcript)
    }
}
