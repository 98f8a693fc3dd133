//! Gumbel-max sampling.

use rand::Rng;
use thumbwheel_kernels::{Kernels, noise};

use crate::support::{Device, for_cases, seeded, size};
use crate::table::{Table, log_softmax};

fn gumbel(key: u32, token: usize) -> f64 {
    -(-f64::from(noise::uniform(key, token as u32)).ln()).ln()
}

fn oracle(logits: &Table, temperature: f32, keys: &[u32]) -> Table {
    let is_greedy = temperature == 0.0;
    let scaled = logits.map(|logit| if is_greedy { logit } else { logit / f64::from(temperature) });
    Table::from_rows(keys.iter().enumerate().map(|(row, &key)| {
        let score = |token| scaled[(row, token)] + if is_greedy { 0.0 } else { gumbel(key, token) };
        let token = (0..logits.cols).fold(0, |best, token| if score(token) > score(best) { token } else { best });
        vec![token as f64, log_softmax(scaled.row(row))[token]]
    }))
}

fn check(device: &impl Kernels, logits: &Table, temperature: f32, keys: &[u32]) {
    let found = device.get(&device.sample(&device.put(logits), temperature, keys));
    let expected = oracle(logits, temperature, keys);
    for row in 0..logits.rows {
        let (found, expected) = (found.row(row), expected.row(row));
        assert!(found[0] == expected[0] && (found[1] - expected[1]).abs() < 2e-4, "{found:?}, not {expected:?}");
    }
}

fn the_same_token_as_the_oracle(device: &impl Kernels) {
    for_cases(32, |seed, rng| {
        let (rows, vocabulary) = (rng.random_range(1..=9), size(rng, [1..=9, 100..=1100, 49_150..=49_155]));
        let keys: Vec<u32> = (0..rows).map(|_| rng.random()).collect();
        // Below zero, so that a zero of padding would win.
        let logits = Table::random(rng, rows, vocabulary, 8.0).map(|logit| f64::from(logit as f32 - 30.0));
        check(device, &logits, [0.0, 0.3, 1.0, 1.7][seed % 4], &keys);
    });
}

fn ties_go_to_the_lowest_id(device: &impl Kernels) {
    let logits = Table::from_fn(9, 40_000, |row, token| f64::from(token >= 7 + row * 1111 && token % 3 > 0));
    check(device, &logits, 0.0, &[0; 9]);
}

fn huge_logits(device: &impl Kernels) {
    for size in [1e4, 1e30] {
        for temperature in [0.0, 0.5, 1.0 / 1024.0] {
            check(device, &Table::random(&mut seeded(0), 4, 3001, size), temperature, &[1, 2, 3, 4]);
        }
    }
}

fn broken_logits_still_give_a_token(device: &impl Kernels) {
    for broken in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        // Every logit, every other one, and every third.
        let logits = Table::from_fn(3, 2051, |row, token| if token % (row + 1) == 0 { broken } else { 1.0 });
        for temperature in [0.0, 1.0] {
            let found = device.get(&device.sample(&device.put(&logits), temperature, &[1, 2, 3]));
            let exists = |token: f64| token.fract() == 0.0 && (0.0..2051.0).contains(&token);
            assert!((0..3).all(|row| exists(found[(row, 0)])), "{found:?} from logits of {broken}");
        }
    }
}

/// A token that wins against the odds has a uniform very near 1, where a rough logarithm is far off.
fn the_largest_noise_is_precise(device: &impl Kernels) {
    for key in (0..).filter(|&key| noise::uniform(key, 1) > 1.0 - 1e-6).take(8) {
        let level = gumbel(key, 1) - gumbel(key, 0);
        let logits = Table::from_rows([-1e-3, 1e-3].into_iter().map(|margin| vec![level + margin, 0.0]));
        check(device, &logits, 1.0, &[key; 2]);
    }
}

fn frequencies_follow_the_softmax(device: &impl Kernels) {
    let (draws, logits, temperature) = (20_000, [1.0, -2.0, 0.0, 2.0, 0.5], 0.8);
    let keys: Vec<u32> = (0..draws).map(|draw| noise::key(draw as u64 / 100, draw % 100)).collect();
    let rows = device.put(&Table::from_fn(draws, logits.len(), |_, token| logits[token]));
    let found = device.get(&device.sample(&rows, temperature as f32, &keys));
    for (token, logprob) in log_softmax(&logits.map(|logit| logit / temperature)).into_iter().enumerate() {
        let count = (0..draws).filter(|&draw| found[(draw, 0)] == token as f64).count() as f64;
        let expected = draws as f64 * logprob.exp();
        let deviation = (expected * (1.0 - logprob.exp())).sqrt();
        assert!((count - expected).abs() < 4.0 * deviation, "token {token} came {count} times, not about {expected}");
    }
}

on_every_backend!(
    the_same_token_as_the_oracle,
    ties_go_to_the_lowest_id,
    huge_logits,
    broken_logits_still_give_a_token,
    the_largest_noise_is_precise,
    frequencies_follow_the_softmax,
);
