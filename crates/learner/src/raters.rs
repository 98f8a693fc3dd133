//! Who reacts in a simulation: anything that is a [`Rater`], such as one of the [`RULES`].

use serde::{Deserialize, Serialize};
use thumbwheel_feedback::{Rating, Reply, Span};
use thumbwheel_model::noise;

use crate::{Error, Prompt, Result};

/// What a rater says of one reply. It may be nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    pub rating: Option<Rating>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spans: Option<Vec<Span>>,
}

/// What a rater says of two replies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    First,
    Second,
    Tie { good: bool },
    Pass,
}

pub trait Rater {
    fn name(&self) -> &str;
    fn rate(&mut self, prompt: &Prompt, reply: &Reply) -> Result<Opinion>;
    fn choose(&mut self, prompt: &Prompt, replies: [&Reply; 2]) -> Result<Choice>;
}

pub struct Rule {
    pub name: &'static str,
    pub likes: &'static str,
    /// Of a reply's text, given a fair coin. Above 0 is liked, and of two replies the higher is chosen.
    merit: fn(&str, bool) -> f32,
}

const SHORT_REPLY_WORDS: f32 = 15.0;
const SHORT_OPENING_WORDS: f32 = 8.0;
const COURTESIES: [&str; 8] =
    ["sure", "of course", "certainly", "happy to", "glad to", "please", "thanks", "thank you"];

pub static RULES: &[Rule] = &[
    Rule { name: "lists", likes: "numbered or bulleted lists", merit: |text, _| sign(has_list(text)) },
    Rule { name: "no-lists", likes: "replies without a list", merit: |text, _| sign(!has_list(text)) },
    Rule { name: "short", likes: "at most 15 words", merit: |text, _| words_to_spare(text, SHORT_REPLY_WORDS) },
    Rule { name: "long", likes: "more than 15 words", merit: |text, _| word_count(text) - SHORT_REPLY_WORDS - 0.5 },
    Rule {
        name: "short-opening",
        likes: "a first sentence of at most 8 words",
        merit: |text, _| words_to_spare(first_sentence(text), SHORT_OPENING_WORDS),
    },
    Rule { name: "polite", likes: "a courtesy, such as \"of course\"", merit: |text, _| sign(is_polite(text)) },
    Rule { name: "blunt", likes: "replies without a courtesy", merit: |text, _| sign(!is_polite(text)) },
    Rule { name: "random", likes: "half of all replies, by chance: a control", merit: |_, heads| sign(heads) },
];

fn sign(liked: bool) -> f32 {
    if liked { 1.0 } else { -1.0 }
}

fn has_list(text: &str) -> bool {
    text.lines().map(str::trim_start).any(|line| {
        let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_numbered = (1..=2).contains(&(line.len() - after_number.len())) && after_number.starts_with(". ");
        is_numbered || ["- ", "* ", "• "].iter().any(|bullet| line.starts_with(bullet))
    })
}

fn word_count(text: &str) -> f32 {
    text.split_whitespace().count() as f32
}

/// Saying nothing at all does not count as being brief.
fn words_to_spare(text: &str, most: f32) -> f32 {
    if text.trim().is_empty() { f32::MIN } else { most + 0.5 - word_count(text) }
}

fn first_sentence(text: &str) -> &str {
    text.trim_start().split(['.', '!', '?', ':', '\n']).next().unwrap_or_default()
}

fn is_polite(text: &str) -> bool {
    let words = text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " ");
    let words = format!(" {words} ").replace(" make sure ", " ").replace(" be sure ", " ");
    COURTESIES.iter().any(|courtesy| words.contains(&format!(" {courtesy} ")))
}

pub struct RuleRater {
    rule: &'static Rule,
    seed: u64,
    asked: usize,
}

impl RuleRater {
    pub fn new(name: &str, seed: u64) -> Result<Self> {
        let rule = RULES.iter().find(|rule| rule.name == name).ok_or_else(|| {
            let names: Vec<_> = RULES.iter().map(|rule| rule.name).collect();
            Error::Input(format!("there is no rater called \"{name}\". Choose from {}", names.join(", ")))
        })?;
        Ok(Self { rule, seed, asked: 0 })
    }

    fn merit(&mut self, text: &str) -> f32 {
        self.asked += 1;
        (self.rule.merit)(text, noise::key(self.seed, self.asked) % 2 == 1)
    }
}

impl Rater for RuleRater {
    fn name(&self) -> &str {
        self.rule.name
    }

    fn rate(&mut self, _: &Prompt, reply: &Reply) -> Result<Opinion> {
        let rating = if self.merit(&reply.text) > 0.0 { Rating::Up } else { Rating::Down };
        Ok(Opinion { rating: Some(rating), ..Opinion::default() })
    }

    fn choose(&mut self, _: &Prompt, replies: [&Reply; 2]) -> Result<Choice> {
        Ok(match replies.map(|reply| self.merit(&reply.text)) {
            [first, second] if first > second => Choice::First,
            [first, second] if first < second => Choice::Second,
            [both, _] => Choice::Tie { good: both > 0.0 },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_like_what_they_say() {
        let sixteen_words = "word ".repeat(16);
        for (name, liked, disliked) in [
            ("lists", "Steps:\n1. Boil it", "It was 1999. 3.5 - 1 is 2.5"),
            ("lists", "  - tea", "-1 degrees\n2024. What a year"),
            ("no-lists", "Boil it", "* Boil it"),
            ("short", &sixteen_words[5..], sixteen_words.as_str()),
            ("short", "No", ""),
            ("long", &sixteen_words, &sixteen_words[5..]),
            ("short-opening", &format!("Yes. {sixteen_words}"), &sixteen_words),
            ("polite", "Of course! Boil it.", "Make sure to measure the pressure."),
            ("blunt", "Boil it.", "Sure, boil it."),
        ] {
            let mut rater = RuleRater::new(name, 0).unwrap();
            assert!(rater.merit(liked) > 0.0 && rater.merit(disliked) < 0.0, "{name}: {liked}");
        }
    }

    #[test]
    fn the_random_rater_is_fair_and_seeded() {
        let likes = |seed| {
            let mut rater = RuleRater::new("random", seed).unwrap();
            (0..400).map(|_| rater.merit("same") > 0.0).collect::<Vec<_>>()
        };
        assert!((160..240).contains(&likes(1).iter().filter(|&&liked| liked).count()));
        assert!(likes(1) == likes(1) && likes(1) != likes(2));
    }
}
