//! A file, read one row at a time.

use std::io::Read;

use serde_json::{Map, Value};
use thumbwheel_feedback::{Message, Role};

use crate::lines::Lines;
use crate::trl::{Fault, Fields};
use crate::{Feedback, FormatError, MAX_ROWS, Row, parse_json};

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Feedback,
    JsonPrompts,
    PlainPrompts,
}

/// Goes on after [`FormatError::Unusable`], and ends after any other error.
pub struct Rows<'a> {
    lines: Lines<'a>,
    /// Read ahead, to tell what the file is.
    first: Option<String>,
    reading: Reading,
    count: usize,
    failed: bool,
}

impl<'a> Rows<'a> {
    /// Rows in any of TRL's shapes.
    pub fn feedback(reader: impl Read + 'a) -> Result<Self, FormatError> {
        Self::open(reader, true)
    }

    /// Prompts alone, from JSON Lines or from plain text with one a line. Every other field is a column.
    pub fn prompts(reader: impl Read + 'a) -> Result<Self, FormatError> {
        Self::open(reader, false)
    }

    fn open(reader: impl Read + 'a, with_feedback: bool) -> Result<Self, FormatError> {
        let mut lines = Lines::new(reader)?;
        let first = lines.next_filled()?;
        let opening = first.as_deref().unwrap_or_default();
        refuse_other_containers(opening)?;
        let reading = match opening.strip_prefix('{') {
            _ if with_feedback => Reading::Feedback,
            Some(rest) if rest.trim_start().starts_with(['"', '\'', '}']) => Reading::JsonPrompts,
            _ => Reading::PlainPrompts,
        };
        Ok(Self { lines, first, reading, count: 0, failed: false })
    }

    fn next_row(&mut self) -> Result<Option<Row>, FormatError> {
        let Some(text) = self.first.take().map_or_else(|| self.lines.next_filled(), |first| Ok(Some(first)))? else {
            return Ok(None);
        };
        self.count += 1;
        if self.count > MAX_ROWS {
            return Err(self.lines.invalid(format!("the file has more than {MAX_ROWS} rows. Split it")));
        }
        let line = self.lines.number;
        if self.reading == Reading::PlainPrompts {
            let prompt = vec![Message::new(Role::User, text)];
            return Ok(Some(Row { line, prompt, feedback: Feedback::None, columns: Map::new() }));
        }
        let mut fields = Fields(self.parse_object(&text)?);
        let read = match self.reading {
            Reading::Feedback => fields.take_feedback(),
            _ => fields.take_prompt().map(|prompt| (prompt, Feedback::None)),
        };
        match read {
            Ok((prompt, feedback)) => Ok(Some(Row { line, prompt, feedback, columns: fields.0 })),
            Err(Fault::Row(reason)) => Err(FormatError::Unusable { line, reason }),
            Err(Fault::File(problem)) => Err(self.lines.invalid(problem)),
        }
    }

    fn parse_object(&self, text: &str) -> Result<Map<String, Value>, FormatError> {
        let problem = match parse_json(text) {
            Ok(Value::Object(fields)) => return Ok(fields),
            Ok(_) => "this is JSON, but not an object".to_owned(),
            Err(error) if error.is_eof() => "the JSON is cut off".to_owned(),
            Err(error) => format!("this is not JSON (column {})", error.column()),
        };
        Err(self.lines.invalid(format!("{problem}. Each line must hold one JSON object")))
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<Row, FormatError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        let row = self.next_row();
        self.failed = !matches!(row, Ok(_) | Err(FormatError::Unusable { .. }));
        row.transpose()
    }
}

/// Read as plain text, each of these would give nonsense prompts without a word.
fn refuse_other_containers(first_line: &str) -> Result<(), FormatError> {
    let after_bracket = first_line.strip_prefix('[').map(str::trim_start);
    let cells = || first_line.split([',', ';', '\t']).map(|cell| cell.trim().trim_matches('"').to_lowercase());
    let is_header = cells().all(|cell| !cell.contains(' '))
        && cells().any(|cell| matches!(cell.as_str(), "prompt" | "instruction" | "chosen" | "completion"));
    let (found, advice) = if after_bracket.is_some_and(|rest| rest.is_empty() || rest.starts_with(['{', '"', ']'])) {
        ("a JSON array", "Convert it with: jq -c '.[]' FILE")
    } else if first_line == "{" {
        ("JSON that spans several lines", "Convert it with: jq -c . FILE")
    } else if is_header && !first_line.starts_with('{') {
        ("a table (CSV or TSV)", "Export its rows first")
    } else {
        return Ok(());
    };
    Err(FormatError::Container { found, advice })
}
