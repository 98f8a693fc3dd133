//! Our kernels against the plain Burn transformer, as whole models, on the pocket model.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use thumbwheel_feedback::{Message, Role};
use thumbwheel_learner::Model;
use thumbwheel_model::{Adapter, AdapterSpec, FullSpeed, Sampled, Sampling, Sequence, TokenScores, Weights, noise};

use crate::compare::{assert_adapters_close, assert_rows_close, column, logprobs};
use crate::models::{gradient, greedy, hashed_adapter, open_model, read_json, sample, score};

const TOLERANCE: f32 = 2e-4;
const TEMPERATURE: f32 = 0.8;
/// A reply in list form, and one that is not.
pub const REPLIES: [&str; 2] = ["1. Open the menu.\n2. Press the button.", "Thank you for asking. I do not know."];

#[derive(Deserialize)]
struct Prompts {
    teach: Vec<String>,
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../models/pocket")
}

/// With an adapter that is not zero, so that every matrix has a gradient.
pub async fn open_pocket(backend: &str) -> Model {
    let model = open_model("pocket", &folder(), backend).await;
    let config = model.policy.config();
    let adapter = hashed_adapter(config, AdapterSpec::new(config, None, None).unwrap(), 0.03);
    model.policy.set_adapter(&adapter).unwrap();
    model
}

pub fn conversations(count: usize) -> Vec<Vec<Message>> {
    let Prompts { teach } = read_json(&folder().join("prompts.json"));
    teach[..count].iter().map(|prompt| vec![Message::new(Role::User, prompt)]).collect()
}

/// Both of [`REPLIES`] to each of `count` prompts.
pub fn pairs(model: &Model, count: usize) -> Vec<Sequence> {
    let pair = |messages: Vec<Message>| REPLIES.map(|reply| model.sequence(&messages, reply, true).unwrap());
    conversations(count).into_iter().flat_map(pair).collect()
}

struct Outputs {
    base: Vec<TokenScores>,
    adapted: Vec<TokenScores>,
    gradient: Adapter,
    features: Vec<Vec<f32>>,
    projections: Vec<f32>,
    replies: Vec<Sampled>,
}

async fn outputs(backend: &str) -> Outputs {
    let model = open_pocket(backend).await;
    let (policy, sequences) = (model.policy.as_ref(), pairs(&model, 3));
    let signed = |key: u32, count: usize| (0..count as u32).map(|index| noise::uniform(key, index) - 0.5).collect();
    let slopes: Vec<Vec<f32>> = sequences.iter().zip(0..).map(|(row, key)| signed(key, row.reply.len())).collect();
    let features = policy.features(&sequences, &FullSpeed).await.unwrap();
    let sampling = Sampling { temperature: 1.2, ..greedy(24, model.codec.end_tokens(), Weights::Committed) };
    Outputs {
        base: score(policy, &sequences, Weights::Base, 1.0).await,
        adapted: score(policy, &sequences, Weights::Working, TEMPERATURE).await,
        gradient: gradient(policy, &sequences, TEMPERATURE, &slopes).await,
        projections: policy.project(&features, &signed(0, features[0].len())).await.unwrap(),
        features,
        replies: sample(policy, &sequences, &sampling).await,
    }
}

test_on!(equals_reference: cpu, gpu);
async fn equals_reference(backend: &str) {
    let (ours, theirs) = (outputs(backend).await, outputs("reference").await);
    let assert_same = |what: &str, rows: fn(&Outputs) -> Vec<Vec<f32>>| {
        assert_rows_close(what, &rows(&ours), &rows(&theirs), TOLERANCE);
    };
    assert_same("base log-probs", |outputs| logprobs(&outputs.base));
    assert_same("adapted log-probs", |outputs| logprobs(&outputs.adapted));
    assert_same("entropy", |outputs| column(&outputs.adapted, |scores| &scores.entropy));
    assert_same("features", |outputs| outputs.features.clone());
    assert_same("projections", |outputs| vec![outputs.projections.clone()]);
    assert_adapters_close("gradient", &ours.gradient, &theirs.gradient, TOLERANCE);

    for (ours, theirs) in ours.replies.iter().zip(&theirs.replies) {
        assert_eq!((&ours.tokens, ours.finished), (&theirs.tokens, theirs.finished));
    }
    assert!(ours.replies.chunks(2).any(|pair| pair[0].tokens != pair[1].tokens), "the seed changes nothing");
    assert_same("sampled log-probs", |outputs| column(&outputs.replies, |reply| &reply.logprobs));
}
