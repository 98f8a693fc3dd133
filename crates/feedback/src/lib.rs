//! Replies, reactions and their log. Knows no model.

mod log;
mod record;

pub use log::{Judgement, Log, LogError};
pub use record::*;
