//! Text as its tokens arrive, in whole characters.

use super::ChatCodec;

/// What [`Self::push`] and [`Self::finish`] return concatenates to [`ChatCodec::text`].
#[derive(Clone, Debug, Default)]
pub struct TextStream {
    /// The tokens last given out, then those held back. Decoders treat a first token differently (they strip its
    /// space), so the former stay as context.
    window: Vec<u32>,
    given: usize,
}

impl TextStream {
    pub fn push(&mut self, codec: &ChatCodec, token: u32) -> String {
        if !codec.is_visible(token) {
            return String::new();
        }
        self.window.push(token);
        let text = self.held_text(codec);
        if text.ends_with(char::REPLACEMENT_CHARACTER) {
            return String::new();
        }
        self.window.drain(..self.given);
        self.given = self.window.len();
        text
    }

    /// What was held back as the start of a character that never came.
    pub fn finish(&mut self, codec: &ChatCodec) -> String {
        std::mem::take(self).held_text(codec)
    }

    fn held_text(&self, codec: &ChatCodec) -> String {
        let (context, held) = self.window.split_at(self.given);
        match codec.vocabulary.decode(&self.window).strip_prefix(&codec.vocabulary.decode(context)) {
            Some(text) => text.to_owned(),
            // One stray byte makes a byte-fallback decoder disown the good bytes before it.
            None => codec.vocabulary.decode(held),
        }
    }
}
