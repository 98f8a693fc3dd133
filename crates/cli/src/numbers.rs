//! Parsers for numeric flags. Each refuses NaN and whatever is out of range, before any work starts.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

pub fn within<T>(range: RangeInclusive<T>) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: FromStr + PartialOrd + Display + Clone,
{
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("it must be a number from {} to {}", range.start(), range.end()))
    }
}

pub fn count(text: &str) -> Result<usize, String> {
    const MOST: usize = 1_000_000_000;
    within(1..=MOST)(text).map_err(|_| format!("it must be a whole number from 1 to {MOST}"))
}

pub fn learning_rate(text: &str) -> Result<f32, String> {
    let rate = text.parse().ok().filter(|rate| *rate > 0.0 && *rate <= 1.0);
    rate.ok_or_else(|| "it must be above 0 and at most 1".into())
}

/// Between 0 and this range, dividing logits by the temperature would overflow.
pub fn temperature(text: &str) -> Result<f32, String> {
    let temperature = text.parse().ok().filter(|value| *value == 0.0 || (0.001..=100.0).contains(value));
    temperature.ok_or_else(|| "it must be 0 (greedy), or from 0.001 to 100".into())
}
