//! The output head fused with log-softmax.

use rand::Rng;
use thumbwheel_kernels::{Format, HEAD_STATS, Head, HeadState, Kernels, Precision};

use crate::support::{BF16, Device, FORMATS, Pcg64, Weights, for_cases, row_count, size, tolerance};
use crate::table::{Table, assert_gradient, log_softmax};

#[derive(Clone)]
struct Case {
    hidden: Table,
    weights: Weights,
    targets: Vec<usize>,
    temperature: f32,
}

impl Case {
    fn new(rng: &mut Pcg64, storage: (Format, Precision), vocabulary: usize) -> Case {
        let (rows, width) = (row_count(rng), size(rng, [1..=9, 30..=70]));
        println!("{storage:?}: {rows} rows of {width}, {vocabulary} tokens");
        let target = |row| if row % 3 == 0 { vocabulary - 1 } else { rng.random_range(0..vocabulary) };
        Case {
            targets: (0..rows).map(target).collect(),
            hidden: Table::random(rng, rows, width, 3.0),
            weights: Weights::random(rng, storage, vocabulary, width),
            temperature: [1.0, 0.7, 1.5][rng.random_range(0..3)],
        }
    }

    /// The log-probs of the targets, the entropies, and the gradient of the first.
    fn oracle(&self) -> [Table; 3] {
        let temperature = f64::from(self.temperature);
        let weights = self.weights.kept();
        let logits = self.hidden.times_transposed(&weights).map(|logit| logit / temperature);
        let all = Table::from_rows((0..logits.rows).map(|row| log_softmax(logits.row(row))));
        let d_logits = Table::from_fn(all.rows, all.cols, |row, token| {
            (f64::from(token == self.targets[row]) - all[(row, token)].exp()) / temperature
        });
        [
            Table::from_fn(all.rows, 1, |row, _| all[(row, self.targets[row])]),
            Table::from_fn(all.rows, 1, |row, _| all.row(row).iter().map(|logprob| -logprob * logprob.exp()).sum()),
            d_logits.times(&weights),
        ]
    }

    fn check<K: Kernels>(&self, device: &K, tolerance: f64) {
        let weights = &device.put_matrix(&self.weights);
        let [logprobs, entropies, gradient] = self.oracle();
        let (rows, vocabulary, chunk) = (self.hidden.rows, self.weights.published.rows, device.grain().vocabulary);
        let hidden = device.put(&self.hidden);
        let targets = device.put(&Table::from_fn(rows, 1, |row, _| self.targets[row] as f64));
        let head = Head { hidden: &hidden, weights, targets: &targets, temperature: self.temperature };
        for wants_gradient in [false, true] {
            let expected = wants_gradient.then(|| device.zeros(rows, self.hidden.cols));
            let mut state = HeadState { stats: device.zeros(rows, HEAD_STATS), expected };
            for start in (0..vocabulary).step_by(chunk) {
                device.head_accumulate(&head, start..vocabulary.min(start + chunk), &mut state);
            }
            let both = Table::from_fn(rows, 2, |row, col| [&logprobs, &entropies][col][(row, 0)]);
            device.assert_within(tolerance, &device.head_finish(&head, &mut state), &both);
            state.expected.inspect(|found| device.assert_within(tolerance, found, &gradient));
        }
    }
}

#[test]
fn the_oracle_matches_finite_differences() {
    for_cases(6, |_, rng| {
        let case = Case::new(rng, BF16, 50);
        let loss = |hidden: &Table| Case { hidden: hidden.clone(), ..case.clone() }.oracle()[0].values.iter().sum();
        assert_gradient(rng, &case.hidden, &case.oracle()[2], loss);
    });
}

fn check_odd_vocabularies(device: &impl Kernels, precision: Precision, count: usize) {
    let chunk = device.grain().vocabulary;
    for_cases(count, |seed, rng| {
        let vocabulary = size(rng, [1..=9, 100..=300, chunk..=chunk + 3, 2 * chunk + 1..=2 * chunk + 99]);
        Case::new(rng, (FORMATS[seed % 3], precision), vocabulary).check(device, tolerance(precision));
    });
}

fn odd_vocabularies_in_chunks(device: &impl Kernels) {
    check_odd_vocabularies(device, Precision::Published, 18);
}

fn odd_vocabularies_in_int8(device: &impl Kernels) {
    check_odd_vocabularies(device, Precision::Int8, 12);
}

/// Logits in the hundreds. In the odd cases all are far below zero, where a zero of padding or state would be the top.
fn huge_logits(device: &impl Kernels) {
    for_cases(4, |seed, rng| {
        let mut case = Case::new(rng, BF16, device.grain().vocabulary + 7);
        case.hidden = case.hidden.map(|value| value * 64.0);
        if seed % 2 == 1 {
            (0..case.weights.published.rows).for_each(|token| case.weights.published[(token, 0)] = 1.0);
            (0..case.hidden.rows).for_each(|row| case.hidden[(row, 0)] = -1024.0);
        }
        case.check(device, 5e-3);
    });
}

/// The guard against a step that is not finite can only work if the head lets NaN through.
fn nan_is_not_hidden<K: Kernels>(device: &K) {
    for precision in [Precision::Published, Precision::Int8] {
        let published = Table::from_fn(9, 1, |token, _| token as f64);
        let weights = device.put_matrix(&Weights { format: Format::F32, precision, published });
        let (hidden, targets) = (device.upload(&[f32::NAN, 0.0], 2, 1), device.zeros(2, 1));
        let head = Head { hidden: &hidden, weights: &weights, targets: &targets, temperature: 1.0 };
        let mut state = HeadState { stats: device.zeros(2, HEAD_STATS), expected: None };
        device.head_accumulate(&head, 0..9, &mut state);
        let found = device.get(&device.head_finish(&head, &mut state));
        assert!(!found[(0, 0)].is_finite() && (found[(1, 0)] + 9f64.ln()).abs() < 1e-5, "{found:?}");
    }
}

on_every_backend!(odd_vocabularies_in_chunks, odd_vocabularies_in_int8, huge_logits, nan_is_not_hidden);
