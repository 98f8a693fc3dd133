//! The rows of a file that the user names, or of standard input.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::Args;
use thumbwheel_feedback::{Message, Role};
use thumbwheel_formats::{FormatError, Reason, Row, Rows, Skipped};
use thumbwheel_learner::{Prompt, RowEncoder};

use crate::output::{byte_bar, note};

/// Questions that can be answered in many styles, one a line.
pub const EVERYDAY_PROMPTS: &str = include_str!("everyday_prompts.txt");

#[derive(Args)]
pub struct SystemPrompt {
    /// A system prompt, for conversations that have none of their own
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,
}

impl SystemPrompt {
    pub fn before(&self, mut messages: Vec<Message>) -> Vec<Message> {
        if let Some(system) = &self.system
            && messages.iter().all(|message| message.role != Role::System)
        {
            messages.insert(0, Message::new(Role::System, system));
        }
        messages
    }
}

/// The user's last message, which stands for a conversation where one text is wanted.
pub fn question(messages: &[Message]) -> &str {
    messages.iter().rfind(|message| message.role == Role::User).map_or("", |message| &message.content)
}

pub struct Input {
    pub name: String,
    pub rows: Rows<'static>,
}

impl Input {
    pub fn feedback(path: &Path) -> Result<Self> {
        Self::open(path, Rows::feedback)
    }

    pub fn prompts(path: &Path) -> Result<Self> {
        Self::open(path, Rows::prompts)
    }

    /// Plain text, with one prompt a line.
    pub fn built_in(prompts: String) -> Result<Self> {
        Ok(Self { name: "the built-in prompts".into(), rows: Rows::prompts(Cursor::new(prompts))? })
    }

    fn open(path: &Path, read: fn(Box<dyn Read>) -> Result<Rows<'static>, FormatError>) -> Result<Self> {
        let (name, reader): (_, Box<dyn Read>) = if path == Path::new("-") {
            ("standard input".to_owned(), Box::new(std::io::stdin()))
        } else {
            let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
            let bar = byte_bar("reading", file.metadata()?.len());
            (path.display().to_string(), Box::new(bar.wrap_read(file)))
        };
        Ok(Self { rows: read(reader).with_context(|| name.clone())?, name })
    }

    pub fn usable_prompts(self, system: &SystemPrompt, encoder: &RowEncoder) -> Result<Vec<Prompt>> {
        self.usable(|row| {
            let messages = system.before(row.prompt);
            encoder.check_room(&messages).map(|()| Prompt { messages, columns: row.columns })
        })
    }

    /// The rows that `convert` can use. The others are reported by reason; having none left is an error.
    pub fn usable<T>(self, mut convert: impl FnMut(Row) -> Result<T, Reason>) -> Result<Vec<T>> {
        let (mut usable, mut skipped) = (Vec::new(), Skipped::default());
        for row in self.rows {
            match row.map(|row| (row.line, convert(row))) {
                Ok((_, Ok(converted))) => usable.push(converted),
                Ok((line, Err(reason))) | Err(FormatError::Unusable { line, reason }) => skipped.add(reason, line),
                Err(error) => return Err(error).context(self.name),
            }
        }
        match (usable.len(), skipped.total()) {
            (0, 0) => bail!("{} is empty: it has no rows", self.name),
            (0, _) => bail!("{} has no usable rows\n{skipped}", self.name),
            (_, 0) => {}
            (used, _) => {
                note(format_args!("{}: using {used} of {} rows\n{skipped}", self.name, used + skipped.total()))
            }
        }
        Ok(usable)
    }
}
