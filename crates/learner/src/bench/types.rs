//! What a benchmark takes and gives. The package's TypeScript types are generated from these.

use serde::{Deserialize, Serialize};
use thumbwheel_model::{Adapter, KernelTime};

pub const DEFAULT_RUNS: usize = 3;

/// What a user asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(target_arch = "wasm32", derive(tsify::Tsify))]
#[serde(rename_all = "snake_case")]
pub enum BenchCase {
    Decode,
    Prefill,
    Step,
}

/// What is timed: a case, or one of its variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(target_arch = "wasm32", derive(tsify::Tsify))]
#[serde(rename_all = "snake_case")]
pub enum Workload {
    /// One reply, after a prompt that is in the KV cache.
    Decode,
    #[serde(rename = "decode_4_replies")]
    DecodeFour,
    Prefill,
    /// A `thumbs` step as after a reaction: a quarter of the replies are new, and the rest are replayed.
    Step,
    StepUncached,
}

impl Workload {
    pub const ALL: [Self; 5] = [Self::Decode, Self::DecodeFour, Self::Prefill, Self::Step, Self::StepUncached];

    pub fn case(self) -> BenchCase {
        match self {
            Self::Decode | Self::DecodeFour => BenchCase::Decode,
            Self::Prefill => BenchCase::Prefill,
            Self::Step | Self::StepUncached => BenchCase::Step,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BenchOptions {
    /// By default, all.
    pub cases: Option<Vec<BenchCase>>,
    pub runs: Option<usize>,
    /// Without the system prompt. By default 128 for prefill, and a short question for the rest.
    pub prompt_tokens: Option<usize>,
    pub reply_tokens: Option<usize>,
    /// In a step.
    pub replies: Option<usize>,
    /// Made-up tokens that come before every prompt, as a system prompt does.
    pub system_tokens: Option<usize>,
    #[serde(skip)]
    pub system: Option<String>,
    #[serde(skip)]
    pub profile: bool,
    /// By default, a fresh one such as the page starts with.
    #[serde(skip)]
    pub adapter: Option<Adapter>,
    #[serde(skip)]
    pub seed: u64,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(target_arch = "wasm32", derive(tsify::Tsify), tsify(missing_as_null))]
#[serde(rename_all = "camelCase")]
pub struct Timing {
    pub name: Workload,
    /// Those of the replies in one run; for prefill, those of the prompt.
    pub tokens: usize,
    /// Of each prompt, with the system prompt.
    pub prompt_tokens: usize,
    /// The median run.
    pub seconds: f64,
    pub seconds_min: f64,
    pub seconds_max: f64,
    pub tokens_per_second: f64,
    /// This and the next three are counted only by our own GPU backend.
    pub dispatches_per_token: Option<f64>,
    pub readbacks_per_token: Option<f64>,
    /// GPU buffers made in all the timed runs.
    pub allocations: Option<u64>,
    /// The GPU's buffers after the last run, with those kept for reuse.
    pub gpu_bytes: Option<u64>,
    #[serde(skip)]
    pub kernels: Vec<KernelTime>,
}
