//! JSON as Python writes it.

use serde_json::Value;

const NOT_NUMBERS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// `json.dumps` writes NaN and Infinity bare, which JSON does not allow. They are read as null.
pub fn parse_json(text: &str) -> serde_json::Result<Value> {
    text.parse().or_else(|error| with_nulls(text).parse().map_err(|_: serde_json::Error| error))
}

fn with_nulls(mut rest: &str) -> String {
    let (mut text, mut quoted, mut escaped) = (String::new(), false, false);
    while let Some(c) = rest.chars().next() {
        if !quoted && let Some(after) = NOT_NUMBERS.iter().find_map(|word| rest.strip_prefix(word)) {
            text += "null";
            rest = after;
            continue;
        }
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        text.push(c);
        rest = &rest[c.len_utf8()..];
    }
    text
}
