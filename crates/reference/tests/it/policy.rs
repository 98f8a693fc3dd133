//! Ways of computing the same thing agree, on Burn's CPU.

use pollster::block_on;
use thumbwheel_model::*;
use thumbwheel_reference::BurnDevice::Cpu;

use crate::tiny::*;

const OPTIMIZER: Optimizer = Optimizer { learning_rate: 0.01, max_grad_norm: 1.0 };
/// Three batches, of which one has more queries than attention takes at once.
const RAGGED: [(usize, usize); 5] = [(1, 1), (9, 4), (530, 3), (2, 11), (5, 2)];

fn requests(lengths: &[usize]) -> Vec<SampleRequest> {
    lengths
        .iter()
        .zip(0..)
        .map(|(&length, seed)| SampleRequest { prompt: tokens(length, length as u64), seed })
        .collect()
}

#[test]
fn cached_batched_sampling_equals_sampling_alone_and_scoring() {
    let policy = &*adapted(Cpu);
    let requests = requests(&[3, 8, 3, 1, 300, 8, 3]);
    for (temperature, scored_at) in [(0.7, 0.7), (0.0, 1.0)] {
        let sampling = sampling(temperature, 10);
        let replies = sample(policy, &requests, &sampling).unwrap();
        assert_eq!(replies[0].tokens == replies[2].tokens, temperature == 0.0);
        for (request, reply) in requests.chunks(1).zip(&replies) {
            assert_eq!(sample(policy, request, &sampling).unwrap()[0].tokens, reply.tokens);
            let sequence = Sequence { prompt: request[0].prompt.clone(), reply: reply.tokens.clone() };
            assert_close(&reply.logprobs, &logprobs(policy, &[sequence], Weights::Working, scored_at));
            let end = reply.tokens.iter().position(|token| sampling.end_tokens.contains(token));
            assert_eq!((reply.tokens.len(), reply.finished), (end.map_or(10, |at| at + 1), end.is_some()));
        }
    }
}

#[test]
fn the_token_is_the_best_under_the_shared_noise_and_entropy_is_that_of_the_logprobs() {
    let policy = &*adapted(Cpu);
    let every: Vec<_> = (0..VOCABULARY).map(|token| Sequence { prompt: tokens(6, 6), reply: vec![token] }).collect();
    let logprobs = logprobs(policy, &every, Weights::Working, 0.7);
    let entropy: f32 = logprobs.iter().map(|logprob| -logprob.exp() * logprob).sum();
    assert_close(&block_on(policy.score(&every, Weights::Working, 0.7, &FullSpeed)).unwrap()[0].entropy, &[entropy]);

    for (reply, seed) in sample(policy, &requests(&[6; 40]), &sampling(0.7, 1)).unwrap().iter().zip(0..) {
        let noisy = |token: &u32| logprobs[*token as usize] + noise::gumbel(noise::key(seed, 0), *token);
        assert_eq!(reply.tokens, [(0..VOCABULARY).max_by(|a, b| noisy(a).total_cmp(&noisy(b))).unwrap()]);
    }
}

#[test]
fn a_reply_stops_at_the_context_or_when_the_listener_says() {
    let policy = adapted(Cpu);
    let endless = Sampling { end_tokens: Vec::new(), ..sampling(1.0, 5) };
    let mut heard = vec![Vec::new(); 3];
    let mut listen = |index: usize, token| {
        heard[index].push(token);
        index != 1
    };
    let replies = block_on(policy.sample(&requests(&[CONTEXT - 2, 4, 4]), &endless, &mut listen, &FullSpeed)).unwrap();
    assert_eq!(heard.iter().map(Vec::len).collect::<Vec<_>>(), [2, 1, 5]);
    assert!(replies.iter().zip(&heard).all(|(reply, heard)| reply.tokens == *heard && !reply.finished));
}

#[test]
fn padding_and_batching_change_no_score_feature_or_gradient() {
    let (policy, all) = (&*adapted(Cpu), sequences(&RAGGED));
    let scores = |sequences: &[Sequence]| logprobs(policy, sequences, Weights::Working, 0.7);
    assert_close(&scores(&all), &all.chunks(1).flat_map(scores).collect::<Vec<_>>());
    let features = |sequences: &[Sequence]| block_on(policy.features(sequences, &FullSpeed)).unwrap().concat();
    assert_close(&features(&all), &all.chunks(1).flat_map(features).collect::<Vec<_>>());
    let add = |total: Vec<f32>, more: Vec<f32>| total.iter().zip(more).map(|(a, b)| a + b).collect();
    assert_close(&gradient(policy, &all), &all.chunks(1).map(|one| gradient(policy, one)).reduce(add).unwrap());
}

#[test]
fn the_gradient_matches_finite_differences_in_every_layer() {
    let (policy, sequences) = (&*adapted(Cpu), sequences(&[(4, 5), (2, 3)]));
    backpropagate(policy, &sequences, 1.0).unwrap();
    let gradient = block_on(policy.gradient()).unwrap();
    for (block, layer) in (0..3).flat_map(|block| (0..7).map(move |layer| (block, layer))) {
        let LoraWeights { a, b } = &gradient.blocks[block][layer];
        let length = a.iter().chain(b).map(|slope| slope * slope).sum::<f32>().sqrt();
        let loss_after = |distance: f32| {
            let mut moved = adapter();
            let weights = &mut moved.blocks[block][layer];
            for (weight, slope) in weights.a.iter_mut().chain(&mut weights.b).zip(a.iter().chain(b)) {
                *weight += distance * slope / length;
            }
            policy.set_adapter(&moved).unwrap();
            logprobs(policy, &sequences, Weights::Working, 0.7)
                .iter()
                .map(|logprob| logprob * logprob / 2.0)
                .sum::<f32>()
        };
        let measured = (loss_after(0.01) - loss_after(-0.01)) / 0.02;
        assert!((measured / length - 1.0).abs() < 0.02, "block {block}, layer {layer}: {measured} and {length}");
    }
}

#[test]
fn a_step_changes_the_working_adapter_and_a_commit_publishes_it() {
    let (policy, sequences) = (&*adapted(Cpu), sequences(&[(4, 5)]));
    let every =
        || [Weights::Base, Weights::Committed, Weights::Working].map(|with| logprobs(policy, &sequences, with, 1.0));
    let [base, committed, _] = every();
    assert_eq!(base, logprobs(&*crate::tiny::base(Cpu).unwrap(), &sequences, Weights::Working, 1.0));
    assert_eq!(block_on(policy.adapter()).unwrap(), adapter());

    let gradient = gradient(policy, &sequences);
    let norm = block_on(policy.step(&OPTIMIZER)).unwrap();
    assert_close(&[norm], &[gradient.iter().map(|slope| slope * slope).sum::<f32>().sqrt()]);
    // Adam's first step is the learning rate, against the gradient's sign.
    let first_step = |(weight, slope): (f32, f32)| weight - 0.01 * slope / (slope.abs() + 1e-8 * norm);
    let expected: Vec<f32> = adapter().values().zip(gradient).map(first_step).collect();
    assert_close(&block_on(policy.adapter()).unwrap().values().collect::<Vec<_>>(), &expected);

    let [_, still_committed, working] = every();
    assert!(still_committed == committed && working != committed && committed != base);
    policy.commit();
    assert_eq!(every(), [base, working.clone(), working]);
}

#[test]
fn a_step_that_is_not_finite_changes_nothing() {
    let (policies, sequences) = ([adapted(Cpu), adapted(Cpu)], sequences(&[(4, 5)]));
    backpropagate(&*policies[0], &sequences, f32::NAN).unwrap();
    assert!(block_on(policies[0].step(&OPTIMIZER)).unwrap().is_nan());
    let [after_nan, untouched] = policies.map(|policy| {
        backpropagate(&*policy, &sequences, 1.0).unwrap();
        block_on(policy.step(&OPTIMIZER)).unwrap();
        block_on(policy.adapter()).unwrap()
    });
    assert_eq!(after_nan, untouched);
}

#[test]
fn features_ignore_the_adapter_and_project_to_dot_products() {
    let (policy, sequences) = (adapted(Cpu), sequences(&[(4, 5), (3, 1)]));
    let features = block_on(policy.features(&sequences, &FullSpeed)).unwrap();
    assert_eq!(features, block_on(base(Cpu).unwrap().features(&sequences, &FullSpeed)).unwrap());
    let hidden = config().hidden;
    assert_close(&features[1][..hidden], &features[1][hidden..2 * hidden]);

    // The last state has a root mean square of 1.
    let mut weights = vec![0.0; config().feature_width()];
    weights[hidden..2 * hidden].copy_from_slice(&features[0][hidden..2 * hidden]);
    assert_close(&block_on(policy.project(&features, &weights)).unwrap()[..1], &[hidden as f32]);
}

#[test]
fn nothing_in_gives_nothing_out() {
    let policy = &*adapted(Cpu);
    assert!(sample(policy, &[], &sampling(1.0, 5)).unwrap().is_empty());
    assert_eq!(sample(policy, &requests(&[2]), &sampling(1.0, 0)).unwrap(), [Sampled::default()]);
    assert!(logprobs(policy, &[], Weights::Working, 1.0).is_empty());
    assert!(gradient(policy, &[]).iter().all(|&slope| slope == 0.0));
    assert!(block_on(policy.project(&[], &[1.0])).unwrap().is_empty());
}

#[test]
fn a_conversations_cache_changes_no_reply_and_ends_with_its_adapter() {
    let policy = &*adapted(Cpu);
    let cold = Sampling { weights: Weights::Committed, ..sampling(0.7, 4) };
    let warm = Sampling { conversation: true, ..cold.clone() };
    let check = |prompt: &[u32]| {
        let requests = [1, 2].map(|seed| SampleRequest { prompt: prompt.to_vec(), seed });
        let [found, expected] = [&warm, &cold].map(|sampling| {
            sample(policy, &requests, sampling)
                .unwrap()
                .into_iter()
                .flat_map(|reply| reply.logprobs)
                .collect::<Vec<_>>()
        });
        assert_close(&found, &expected);
    };
    let long = tokens(12, 1);
    let forked = [&long[..5], &tokens(4, 2)].concat();
    [&long[..8], &long[..8], &long, &long[..3], &long, &forked, &tokens(6, 3), &long].into_iter().for_each(check);

    backpropagate(policy, &sequences(&[(4, 5)]), 1.0).unwrap();
    block_on(policy.step(&OPTIMIZER)).unwrap();
    policy.commit();
    check(&long);
    policy.set_adapter(&adapter()).unwrap();
    check(&long);
}
