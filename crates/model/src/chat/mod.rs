//! Conversations to token ids and back, through the model's own tokenizer and chat template.

mod stream;
mod template;
#[cfg(test)]
mod tests;
mod vocabulary;

use serde_json::Value;

use crate::{Error, Result};
pub use stream::TextStream;
use template::Template;
use vocabulary::{Masks, Vocabulary};

/// Several times what the longest context holds. Past it, text is refused without being tokenised.
const MAX_TEXT_BYTES: usize = 4 << 20;

/// The text files of a Hugging Face model folder.
#[derive(Clone, Copy, Debug)]
pub struct TextFiles<'a> {
    pub tokenizer: &'a str,
    pub tokenizer_config: Option<&'a str>,
    pub generation_config: Option<&'a str>,
    /// `chat_template.jinja`, which wins over a template in `tokenizer_config`.
    pub chat_template: Option<&'a str>,
    pub config: &'a str,
}

/// Messages are `(role, content)` pairs. A control token typed in one stays plain text.
pub struct ChatCodec {
    vocabulary: Vocabulary,
    template: Template,
    end_tokens: Vec<u32>,
}

fn parse_json(name: &str, text: Option<&str>) -> Result<Value> {
    serde_json::from_str(text.unwrap_or("{}").trim_start_matches('\u{feff}'))
        .map_err(|error| Error::Corrupt(format!("{name} cannot be read: {error}")))
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes <= MAX_TEXT_BYTES {
        return Ok(());
    }
    Err(Error::InvalidInput(format!("the text has {bytes} bytes, far more than the model's context holds. Shorten it")))
}

impl ChatCodec {
    pub fn new(files: &TextFiles) -> Result<Self> {
        let tokenizer_config = parse_json("tokenizer_config.json", files.tokenizer_config)?;
        let configs = [
            parse_json("generation_config.json", files.generation_config)?,
            parse_json("config.json", Some(files.config))?,
        ];
        let template = Template::new(files.chat_template, &tokenizer_config)?;
        let mut codec = Self { vocabulary: Vocabulary::new(files.tokenizer)?, template, end_tokens: Vec::new() };

        let named = codec.template.special_token("eos_token").and_then(|token| codec.vocabulary.id(token));
        let listed = configs.iter().flat_map(|config| match &config["eos_token_id"] {
            Value::Array(ids) => ids.as_slice(),
            id => std::slice::from_ref(id),
        });
        let listed = listed.filter_map(|id| u32::try_from(id.as_u64()?).ok());
        for token in codec.turn_closer().into_iter().chain(named).chain(listed) {
            if !codec.end_tokens.contains(&token) {
                codec.end_tokens.push(token);
            }
        }
        if codec.end_tokens.is_empty() {
            return Err(Error::Unsupported("this model names no token that ends a reply (eos_token)".into()));
        }
        Ok(codec)
    }

    /// The special token that the template puts straight after a reply. Configs often name another one first.
    fn turn_closer(&self) -> Option<u32> {
        const REPLY: &str = "A reply to look for";
        let rendered = self.template.render(&[("user", "Hello".into()), ("assistant", REPLY.into())], false).ok()?;
        self.vocabulary.leading_special(rendered.rsplit_once(REPLY)?.1.trim_start())
    }

    /// The tokens that end a reply. The first is the one that closes an assistant's turn.
    pub fn end_tokens(&self) -> &[u32] {
        &self.end_tokens
    }

    /// The conversation and the opening of the assistant's turn, in at most `room` tokens. The oldest turns are
    /// dropped to make it fit, but never a system message or the last message.
    pub fn prompt(&self, messages: &[(&str, &str)], room: usize) -> Result<Vec<u32>> {
        let Some(last) = messages.len().checked_sub(1) else {
            return Err(Error::InvalidInput("the conversation has no messages".into()));
        };
        let keep_from = |start: usize| {
            let kept = messages.iter().enumerate().filter(|(index, (role, _))| *index >= start || *role == "system");
            match self.encode_conversation(&kept.map(|(_, message)| *message).collect::<Vec<_>>())? {
                tokens if tokens.len() <= room => Ok(tokens),
                tokens => Err(Error::ContextExceeded { tokens: tokens.len(), limit: room }),
            }
        };
        let whole = keep_from(0);
        let too_long = matches!(whole, Err(Error::ContextExceeded { .. }))
            || check_size(messages.iter().map(|(_, content)| content.len()).sum()).is_err();
        // Many templates insist that the user speaks first, so a cut goes before a user's message.
        let starts: Vec<usize> = (1..=last).filter(|&index| messages[index].0 == "user").collect();
        if !too_long || starts.is_empty() {
            return whole;
        }
        let first_to_fit = starts.partition_point(|&start| keep_from(start).is_err());
        keep_from(starts[first_to_fit.min(starts.len() - 1)])
    }

    /// The whole is encoded at once, as transformers does it: tokens may span the template's text and a message's.
    fn encode_conversation(&self, messages: &[(&str, &str)]) -> Result<Vec<u32>> {
        check_size(messages.iter().map(|(_, content)| content.len()).sum())?;
        let mut masks = Masks::avoiding(messages.iter().map(|(_, content)| *content));
        let masked: Result<Vec<_>> = messages
            .iter()
            .map(|&(role, content)| Ok((role, self.vocabulary.mask(content, role == "assistant", &mut masks)?)))
            .collect();
        self.vocabulary.encode(&self.template.render(&masked?, true)?, &masks)
    }

    /// A reply's text, encoded apart from its prompt, and one end token if it is `finished`.
    pub fn reply(&self, text: &str, finished: bool) -> Result<Vec<u32>> {
        check_size(text.len())?;
        let mut masks = Masks::avoiding([text]);
        let masked = self.vocabulary.mask(text, true, &mut masks)?;
        let mut tokens = self.vocabulary.encode(&masked, &masks)?;
        tokens.extend(finished.then_some(self.end_tokens[0]));
        Ok(tokens)
    }

    /// Without special tokens.
    pub fn text(&self, tokens: &[u32]) -> String {
        self.pieces(tokens).concat()
    }

    /// What each token adds to [`Self::text`]. A character that spans tokens belongs to the last of them.
    pub fn pieces(&self, tokens: &[u32]) -> Vec<String> {
        let mut stream = TextStream::default();
        let mut pieces: Vec<String> = tokens.iter().map(|&token| stream.push(self, token)).collect();
        if let Some(last) = tokens.iter().rposition(|&token| self.is_visible(token)) {
            pieces[last] += &stream.finish(self);
        }
        pieces
    }

    fn is_visible(&self, token: u32) -> bool {
        !self.end_tokens.contains(&token) && self.vocabulary.is_text(token)
    }
}
