//! Other tools' feedback files: TRL's JSON Lines shapes, and lists of prompts.

mod json;
mod lines;
mod messages;
mod rows;
mod skipped;
mod trl;

use serde_json::{Map, Value};
use thumbwheel_feedback::Message;

pub use json::parse_json;
pub use rows::Rows;
pub use skipped::{Reason, Skipped};

pub const MAX_LINE_BYTES: usize = 16 << 20;
pub const MAX_ROWS: usize = 2_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// Counted from 1.
    pub line: usize,
    /// Never empty, and does not end with the assistant's turn.
    pub prompt: Vec<Message>,
    pub feedback: Feedback,
    /// The fields that were not read, such as a right answer.
    pub columns: Map<String, Value>,
}

/// What a row says about replies to its prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Feedback {
    None,
    Demonstration { reply: String },
    Rated { reply: String, liked: bool },
    Pair { chosen: String, rejected: String },
}

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    /// This row cannot be used, but the rest of the file can.
    #[error("line {line}: {reason}")]
    Unusable { line: usize, reason: Reason },
    #[error("line {line}: {problem}")]
    Invalid { line: usize, problem: String },
    #[error("this is {found}, and only JSON Lines are read (one JSON object a line). {advice}")]
    Container { found: &'static str, advice: &'static str },
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
