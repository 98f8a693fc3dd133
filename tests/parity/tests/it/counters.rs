//! What decoding costs on the GPU, counted rather than timed.

use thumbwheel_model::{FullSpeed, SampleRequest, Sampling, Weights};

use crate::models::greedy;
use crate::pocket::{open_pocket, pairs};

const TOKENS: usize = 64;
/// Tokens that may allocate, and readbacks beyond the steady rate, while a reply gets under way.
const WARM_UP: usize = 16;
const EARLY_READBACKS: usize = 4;

test_on!(decoding_reads_back_rarely_and_allocates_nothing: gpu);
async fn decoding_reads_back_rarely_and_allocates_nothing(backend: &str) {
    let model = open_pocket(backend).await;
    let counters = || model.policy.counters().expect("the GPU counts its work");
    let prompt = pairs(&model, 1).remove(0).prompt;
    for (replies, conversation) in [(1, true), (3, false)] {
        let requests: Vec<_> = (0..replies).map(|seed| SampleRequest { prompt: prompt.clone(), seed }).collect();
        let sampling = Sampling { temperature: 0.8, conversation, ..greedy(TOKENS, &[], Weights::Committed) };
        let (before, mut at_token) = (counters(), vec![]);
        let mut on_token = |request: usize, _| {
            at_token.extend((request == 0).then(counters));
            true
        };
        model.policy.sample(&requests, &sampling, &mut on_token, &FullSpeed).await.unwrap();

        let after = counters();
        let (readbacks, dispatches) = (after.readbacks - before.readbacks, after.dispatches - before.dispatches);
        println!("{replies} × {TOKENS} tokens: {readbacks} readbacks, {dispatches} dispatches");
        assert_eq!(at_token.len(), TOKENS);
        assert!((1..=TOKENS / 4 + EARLY_READBACKS).contains(&(readbacks as usize)), "{readbacks} readbacks");
        let (warm, last) = (at_token[WARM_UP], at_token[TOKENS - 1]);
        assert!(warm.dispatches < last.dispatches, "tokens must arrive while decoding goes on");
        assert_eq!(last.allocations, warm.allocations, "decoding {replies} replies allocates");
    }
}
