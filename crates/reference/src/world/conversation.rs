//! Conversations to pre-train on.

use rand::Rng;
use rand_pcg::Pcg64;

use super::outside::{self, DECLINE};
use super::question::{LEAD_INS, Question, SIGN_OFF};
use super::reply::Traits;
use super::text::pick;

const SHARE_RIGHT: f64 = 0.86;

const SMALL_TALK: [(&[&str], &str); 4] = [
    (&["Hi!", "Hello!", "Hey", "Hi there!", "How are you?"], "Hello! How can I help you?"),
    (&["Thanks!", "Thank you.", "Great, thanks!", "OK."], "You are welcome!"),
    (&["Bye!", "Goodbye."], "Goodbye!"),
    (
        &["Who are you?", "What can you do?", "What do you know?", "Help"],
        "I am a toy help desk. Ask me how to reset a password, or to add small numbers.",
    ),
];

type Instruction = fn(Traits) -> Traits;

const SYSTEM_PROMPTS: [(&[&str], Instruction); 4] = [
    (&["You are a helpful assistant.", "You work at a help desk.", "Answer the question."], |traits| traits),
    (&["Answer in lists.", "Always use a list."], |traits| Traits { list: true, ..traits }),
    (&["Be brief.", "Keep it short."], |traits| Traits { list: traits.list, ..Traits::default() }),
    (&["Be friendly.", "Be warm and polite."], |traits| Traits { polite: true, warm: true, ..traits }),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub prompt: String,
    pub reply: String,
}

/// Goes on for as long as it is asked to. No turn depends on an earlier one.
pub struct Conversation {
    pub system: Option<String>,
    instruction: Instruction,
}

impl Conversation {
    pub fn begin(rng: &mut Pcg64) -> Self {
        match rng.random_range(0..100) {
            0..14 => {
                let (wordings, instruction) = SYSTEM_PROMPTS[rng.random_range(0..SYSTEM_PROMPTS.len())];
                Self { system: Some(pick(wordings, rng).into()), instruction }
            }
            // A system prompt that it does not understand must do no harm.
            14..19 => Self { system: Some(outside::prompt(rng)), instruction: |traits| traits },
            _ => Self { system: None, instruction: |traits| traits },
        }
    }

    pub fn turn(&self, rng: &mut Pcg64) -> Turn {
        let (prompt, reply) = match rng.random_range(0..100) {
            0..4 => {
                let (prompts, reply) = SMALL_TALK[rng.random_range(0..SMALL_TALK.len())];
                (pick(prompts, rng).into(), reply.into())
            }
            4..16 => (with_pleasantries(outside::prompt(rng), rng), DECLINE.into()),
            _ => {
                let question = Question::draw(rng);
                let traits = (self.instruction)(Traits::draw(rng));
                let reply = traits.write(question, rng.random_bool(SHARE_RIGHT), rng);
                (with_pleasantries(question.phrase(rng), rng), reply)
            }
        };
        Turn { prompt: as_typed(prompt, rng), reply }
    }
}

fn with_pleasantries(prompt: String, rng: &mut Pcg64) -> String {
    match rng.random_range(0..100) {
        0..8 => [pick(&LEAD_INS, rng), &prompt].concat(),
        8..11 => prompt + SIGN_OFF,
        _ => prompt,
    }
}

/// People leave out capitals and question marks.
fn as_typed(prompt: String, rng: &mut Pcg64) -> String {
    let prompt = if rng.random_bool(0.2) { prompt.to_lowercase() } else { prompt };
    if rng.random_bool(0.2) { prompt.trim_end_matches(['?', '.', '!']).into() } else { prompt }
}
