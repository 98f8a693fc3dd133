//! Small helpers for making and comparing sentences.

use rand::Rng;
use rand_pcg::Pcg64;

pub(super) fn pick<'a>(choices: &[&'a str], rng: &mut Pcg64) -> &'a str {
    choices[rng.random_range(0..choices.len())]
}

/// Puts `values` in place of each `{}` in turn.
pub(super) fn fill(frame: &str, values: &[&str]) -> String {
    values.iter().fold(frame.to_owned(), |text, value| text.replacen("{}", value, 1))
}

pub(super) fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Each word in lower case and in brackets, so that a match of two such strings is a match of whole words.
pub(super) fn words(text: &str) -> String {
    let spaced = text.to_lowercase().replace('+', " plus ");
    // These stay, or "3 - 4" and "-7" would read as something else.
    let is_gap = |letter: char| !letter.is_alphanumeric() && !"-*/".contains(letter);
    spaced.split(is_gap).filter(|word| !word.is_empty()).map(|word| format!("[{word}]")).collect()
}
