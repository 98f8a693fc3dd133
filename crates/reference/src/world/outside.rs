//! Prompts that the help desk cannot answer, so that the model learns to say so.

use rand::Rng;
use rand_pcg::Pcg64;

use super::text::{capitalized, fill, pick};
use super::topics::{FACT_FRAMES, SUM_FRAMES, TASK_FRAMES};

/// The reply to every prompt from outside the world.
pub const DECLINE: &str = "Sorry, I only know about this help desk and small sums.";

const FRAMES: [&str; 16] = [
    "What is {}?",
    "What is the {} of {}?",
    "Who is {}?",
    "Why is the {} {}?",
    "Write a {} about {}.",
    "Tell me a {}.",
    "Give me {}.",
    "Explain {}.",
    "Where is {}?",
    "When is {}?",
    "How many {} are in a {}?",
    "How long does {} take?",
    "How much is a {}?",
    "Do you like {}?",
    "Are you {}?",
    "{} {}",
];

/// Verbs of the world among others: a known verb must not be enough for an answer.
const VERBS: [&str; 12] =
    ["make", "get", "fix", "change", "use", "find", "learn", "cook", "write", "clean", "grow", "play"];

const WORDS: &str = "apple art baby ball bed bike bird boat book bread cake car cat chess child city code coffee \
    colour country dance dinner doctor dog dream earth egg English exam family film fish flower food football France \
    fun game garden guitar hair happy health history holiday horse house idea Japan job joke king kitchen life London \
    love lunch maths meaning money moon morning mountain movie music nature news night ocean Paris party piano pizza \
    planet poem president Python quick rain recipe river robot run sad school science sea shoe sky sleep snow song \
    soup sport star story summer sun table tea teacher tips today train travel tree trip war water weather why winter \
    word world yes no me you it that this and with for some good best more three short";

fn word(rng: &mut Pcg64) -> String {
    match rng.random_range(0..20) {
        0 => (0..2).map(|_| rng.random_range('!'..='ÿ')).filter(|letter| !letter.is_control()).collect(),
        1..6 => {
            let syllable = |_| {
                let onsets = ["b", "c", "d", "f", "g", "h", "l", "m", "n", "p", "qu", "r", "s", "st", "t", "v", "w"];
                [pick(&onsets, rng), pick(&["a", "e", "i", "o", "u", "y", "er", "on", "al", "ing"], rng)].concat()
            };
            (0..2).map(syllable).collect()
        }
        _ => pick(&WORDS.split_whitespace().collect::<Vec<_>>(), rng).to_owned(),
    }
}

fn phrase(rng: &mut Pcg64) -> String {
    (0..rng.random_range(1..=2)).map(|_| word(rng)).collect::<Vec<_>>().join(" ")
}

/// Not always sense, but shaped like what people ask, and often like the world's own questions.
pub(super) fn prompt(rng: &mut Pcg64) -> String {
    let text = match rng.random_range(0..10) {
        0 => {
            let mut terms = [rng.random_range(10..130), rng.random_range(1..30)].map(|term: u32| term.to_string());
            terms.rotate_left(rng.random_range(0..2));
            fill(pick(&SUM_FRAMES, rng), &[&terms[0], &terms[1]])
        }
        1 => {
            let [a, b] = [(); 2].map(|()| rng.random_range(1..=9));
            format!("What is {a} {} {b}?", pick(&["times", "minus", "-", "*", "x", "/"], rng))
        }
        2 => fill(pick(&FACT_FRAMES, rng), &[&[pick(&["", "the ", "your "], rng), &phrase(rng)].concat()]),
        3..6 => {
            let verb = if rng.random_bool(0.7) { pick(&VERBS, rng).to_owned() } else { word(rng) };
            let goal = [&verb, pick(&[" ", " a ", " my ", " the "], rng), &word(rng)].concat();
            fill(pick(&TASK_FRAMES, rng), &[&goal])
        }
        _ => fill(pick(&FRAMES, rng), &[&phrase(rng), &phrase(rng)]),
    };
    capitalized(&text)
}
