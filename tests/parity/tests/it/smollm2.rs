//! SmolLM2-135M-Instruct against transformers and PEFT. One test a backend, so that each loads the model once.

use std::env;
use std::path::PathBuf;

use serde::Deserialize;
use thumbwheel_feedback::Message;
use thumbwheel_learner::Model;
use thumbwheel_model::{Adapter, AdapterSpec, PeftFiles, Weights};

use crate::compare::{assert_rows_close, column};
use crate::models::{
    Known, KnownSample, assert_logprobs, assert_samples, fixture, gradient, greedy, hashed_adapter, open_model,
    read_json, read_peft, sample, sequences,
};

const TOLERANCE: f32 = 2e-3;
/// PyTorch's own f32 gradient is 1e-5 from its f64 one.
const CPU_GRADIENT_TOLERANCE: f32 = 5e-5;
/// WGSL leaves the precision of `exp` and of division to the driver.
const GPU_GRADIENT_TOLERANCE: f32 = 2e-4;

#[derive(Deserialize)]
struct Expected {
    model: String,
    commit: String,
    max_tokens: usize,
    adapter: HashedAdapter,
    cases: Vec<Case>,
    first_gradient: GradientSample,
}

/// Of the first case's whole log-prob, under the hashed adapter.
#[derive(Deserialize)]
struct GradientSample {
    stride: usize,
    values: Vec<f32>,
}

#[derive(Deserialize)]
struct HashedAdapter {
    rank: usize,
    blocks: usize,
    amplitude: f32,
}

#[derive(Deserialize)]
struct Case {
    messages: Vec<Message>,
    #[serde(flatten)]
    known: Known,
    greedy: KnownSample,
    greedy_text: String,
}

#[derive(Deserialize)]
struct Trained {
    cases: Vec<Known>,
}

fn cached_folder(Expected { model, commit, .. }: &Expected) -> PathBuf {
    let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = variable("HF_HUB_CACHE").or_else(|| Some(variable("HF_HOME")?.join("hub"))).unwrap_or_else(|| {
        let user_cache = variable("XDG_CACHE_HOME").unwrap_or_else(|| env::home_dir().unwrap().join(".cache"));
        user_cache.join("huggingface/hub")
    });
    let folder = cache.join(format!("models--{}/snapshots/{commit}", model.replace('/', "--")));
    assert!(
        folder.join("model.safetensors").exists(),
        "{model} is not in {}. `npm test` downloads it, as does `hf download {model} --revision {commit}`",
        folder.display()
    );
    folder
}

test_on!(equals_transformers: cpu, gpu);
async fn equals_transformers(backend: &str) {
    let expected: Expected = read_json(&fixture("smollm2.json"));
    let model = open_model(&expected.model, &cached_folder(&expected), backend).await;
    let (policy, known) = (model.policy.as_ref(), column(&expected.cases, |case| &case.known));

    for (case, theirs) in expected.cases.iter().zip(sequences(&known)) {
        let (reply, prompt) = case.messages.split_last().unwrap();
        assert_eq!(model.sequence(prompt, &reply.content, true).unwrap(), theirs);
    }

    let sampling = greedy(expected.max_tokens, model.codec.end_tokens(), Weights::Base);
    let replies = sample(policy, &sequences(&known), &sampling).await;
    assert_samples("greedy", &replies, &column(&expected.cases, |case| &case.greedy), TOLERANCE);
    for (reply, case) in replies.iter().zip(&expected.cases) {
        assert_eq!(model.codec.text(&reply.tokens), case.greedy_text);
    }

    let HashedAdapter { rank, blocks, amplitude } = expected.adapter;
    let spec = AdapterSpec::new(policy.config(), Some(rank), Some(blocks)).unwrap();
    assert_logprobs("hashed", policy, &hashed_adapter(policy.config(), spec, amplitude), &known, TOLERANCE).await;

    let ours = gradient(policy, &sequences(&known[..1]), 1.0, &[vec![1.0; known[0].reply.len()]]).await;
    let GradientSample { stride, values } = expected.first_gradient;
    let tolerance = if backend == "gpu" { GPU_GRADIENT_TOLERANCE } else { CPU_GRADIENT_TOLERANCE };
    assert_rows_close("gradient", &[ours.values().step_by(stride).collect()], &[values], tolerance);

    assert_peft_loads_our_adapter(&model).await;
}

/// tools/check_peft.py trained this adapter with our command line and scored it in PEFT. That result stands for as
/// long as we would write the same files.
async fn assert_peft_loads_our_adapter(Model { id, policy, .. }: &Model) {
    let folder = fixture("smollm2-trained");
    let files = read_peft(&folder, PeftFiles::WEIGHTS_NAME);
    let adapter = Adapter::from_peft(&files, policy.config()).unwrap();
    let rewritten = adapter.to_peft(policy.config(), id);
    assert!(rewritten == files, "adapters are written differently now: run tools/check_peft.py --write-fixture");

    let Trained { cases } = read_json(&folder.join("expected.json"));
    assert_logprobs("trained", policy.as_ref(), &adapter, &cases, TOLERANCE).await;
}
