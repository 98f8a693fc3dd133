//! A model's Jinja chat template, in the environment that transformers gives it.

use std::collections::BTreeMap;

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Environment, ErrorKind, Value, context};
use serde::Serialize;
use serde_json::Value as Json;

use crate::{Error, Result};

const NAME: &str = "chat_template";
/// Instructions that one rendering may take. Real templates use about a hundred a message.
const FUEL: u64 = 5_000_000;
/// Low enough for Wasm's stack.
const MAX_RECURSION: usize = 100;

pub struct Template {
    environment: Environment<'static>,
    /// `bos_token`, `eos_token` and their kin.
    special_tokens: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'a str,
    content: &'a str,
}

impl Template {
    pub fn new(file: Option<&str>, tokenizer_config: &Json) -> Result<Self> {
        let source = file.or_else(|| configured_source(&tokenizer_config["chat_template"]));
        let Some(source) = source.filter(|source| !source.trim().is_empty()) else {
            return Err(Error::Unsupported(
                "this model has no chat template, in chat_template.jinja or tokenizer_config.json. \
                 Use its instruct or chat version"
                    .into(),
            ));
        };
        let mut environment = environment();
        environment
            .add_template_owned(NAME, as_plain_jinja(source))
            .map_err(|error| Error::Unsupported(format!("the model's chat template cannot be read: {error}")))?;

        let named = tokenizer_config.as_object().into_iter().flatten().filter(|(name, _)| name.ends_with("_token"));
        let special_tokens = named
            .filter_map(|(name, token)| Some((name.clone(), token.as_str().or(token["content"].as_str())?.to_owned())))
            .collect();
        Ok(Self { environment, special_tokens })
    }

    pub fn special_token(&self, name: &str) -> Option<&str> {
        self.special_tokens.get(name).map(String::as_str)
    }

    pub fn render(&self, messages: &[(&str, String)], add_generation_prompt: bool) -> Result<String> {
        let messages: Vec<Turn> = messages.iter().map(|(role, content)| Turn { role, content }).collect();
        let tokens = Value::from_serialize(&self.special_tokens);
        let variables = context! { messages, add_generation_prompt, tools => (), documents => (), ..tokens };
        let rendered = self.environment.get_template(NAME).and_then(|template| template.render(variables));
        rendered.map_err(|error| match (error.kind(), error.detail()) {
            (RAISED, Some(why)) => {
                Error::InvalidInput(format!("the model's chat template refuses this conversation: {why}"))
            }
            (ErrorKind::OutOfFuel, _) => Error::Unsupported("the model's chat template does not come to an end".into()),
            _ => Error::Unsupported(format!("the model's chat template failed: {error}")),
        })
    }
}

/// Marks the errors of `raise_exception`. Rendering to a string has no other use for this kind.
const RAISED: ErrorKind = ErrorKind::WriteFailure;

/// One template, or a list of named ones.
fn configured_source(configured: &Json) -> Option<&str> {
    match configured {
        Json::Array(templates) => templates.iter().find(|entry| entry["name"] == "default")?["template"].as_str(),
        Json::Object(templates) => templates.get("default")?.as_str(),
        template => template.as_str(),
    }
}

/// Jinja reads every line ending as `\n`. `{% generation %}` only marks the assistant's text for transformers, so it
/// becomes a block that does nothing and trims white space in the same way.
fn as_plain_jinja(source: &str) -> String {
    let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let rewrite = |part: &str| {
        let tag = part.split_once("%}").map(|(tag, _)| tag.trim_matches(['-', '+']).trim());
        match tag {
            Some("generation") => part.replacen("generation", "if true", 1),
            Some("endgeneration") => part.replacen("endgeneration", "endif", 1),
            _ => part.to_owned(),
        }
    };
    source.split("{%").map(rewrite).collect::<Vec<_>>().join("{%")
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.set_fuel(Some(FUEL));
    environment.set_recursion_limit(MAX_RECURSION);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("raise_exception", |why: String| Err::<Value, _>(minijinja::Error::new(RAISED, why)));
    environment.add_function("strftime_now", strftime_fixed);
    environment.add_filter("tojson", to_json);
    // Templates ask `tools is iterable`, and Python's None is not.
    environment.add_test("iterable", |value: &Value| value.kind() != ValueKind::None && value.try_iter().is_ok());
    environment
}

/// Always Friday 26 July 2024, the date that Llama 3's templates fall back on. With today's, a seed would give
/// other replies tomorrow.
fn strftime_fixed(format: &str) -> String {
    let mut text = String::new();
    let mut chars = format.chars();
    while let Some(c) = chars.next() {
        if c != '%' {
            text.push(c);
            continue;
        }
        match chars.find(|&c| c != '-') {
            Some('Y') => text += "2024",
            Some('y') => text += "24",
            Some('m') => text += "07",
            Some('B') => text += "July",
            Some('b') => text += "Jul",
            Some('d' | 'e') => text += "26",
            Some('A') => text += "Friday",
            Some('a') => text += "Fri",
            Some('F') => text += "2024-07-26",
            Some('H' | 'M' | 'S') => text += "00",
            other => text.extend(other),
        }
    }
    text
}

/// Python's `json.dumps`. minijinja's own filter escapes HTML and leaves out the spaces.
fn to_json(value: &Value, options: Kwargs) -> Result<String, minijinja::Error> {
    let indent: Option<usize> = options.get("indent")?;
    let padding = " ".repeat(indent.unwrap_or(0).min(16));
    let formatter = serde_json::ser::PrettyFormatter::with_indent(padding.as_bytes());
    let mut bytes = Vec::new();
    value
        .serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))
        .map_err(|error| minijinja::Error::new(ErrorKind::BadSerialization, error.to_string()))?;
    let text = String::from_utf8_lossy(&bytes);
    // Line breaks inside strings are escaped, so these are the formatter's own.
    Ok(if indent.is_some() { text.into_owned() } else { text.replace(",\n", ", ").replace('\n', "") })
}
