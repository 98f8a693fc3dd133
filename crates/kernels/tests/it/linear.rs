//! Activations and linear layers, with LoRA.

use rand::Rng;
use thumbwheel_kernels::{Activation, Format, Kernels, Linear, Lora, LoraPair, Norm, Precision};

use crate::support::{
    BF16, Device, FORMATS, INT8, Pcg64, Weights, for_cases, row_count, seeded, size, tolerance, weights,
};
use crate::table::{Table, assert_gradient, dot, rms_norm, rms_norm_backward};

const EPSILON: f32 = 0.01;
const LORA_SCALE: f64 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Identity,
    Norm,
    SwiGlu,
}

const KINDS: [Kind; 3] = [Kind::Identity, Kind::Norm, Kind::SwiGlu];

#[derive(Clone)]
struct Case {
    kind: Kind,
    stored: Weights,
    x: Table,
    gain: Table,
    weights: Table,
    bias: Option<Table>,
    residual: Option<Table>,
    /// Empty without LoRA.
    widths: Vec<usize>,
    a: Table,
    b: Table,
    d_out: Table,
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

impl Case {
    fn new(
        rng: &mut Pcg64,
        kind: Kind,
        storage: (Format, Precision),
        rows: usize,
        inputs: usize,
        widths: &[usize],
    ) -> Case {
        let (outputs, rank) = (widths.iter().sum(), size(rng, [1..=7, 8..=8, 9..=40]));
        println!("{kind:?} {storage:?}: {rows} rows, {inputs} inputs, outputs {widths:?}, rank {rank}");
        let stored = Weights::random(rng, storage, outputs, inputs);
        Case {
            kind,
            x: Table::random(rng, rows, if kind == Kind::SwiGlu { 2 * inputs } else { inputs }, 2.0),
            gain: Table::random(rng, 1, inputs, 2.0),
            weights: stored.kept(),
            stored,
            bias: rng.random_bool(0.5).then(|| Table::random(rng, 1, outputs, 1.0)),
            residual: rng.random_bool(0.5).then(|| Table::random(rng, rows, outputs, 1.0)),
            widths: widths.to_vec(),
            a: weights(rng, Format::F32, widths.len() * rank, inputs),
            b: Table::random(rng, rank, outputs, 0.5),
            d_out: Table::random(rng, rows, outputs, 1.0),
        }
    }

    fn any(seed: usize, rng: &mut Pcg64, precision: Precision) -> Case {
        let multiple = if rng.random_bool(0.4) { 8 } else { 1 };
        let width = |rng: &mut Pcg64| size(rng, [1..=9, 10..=70, 130..=300]).next_multiple_of(multiple);
        let (rows, inputs) = (row_count(rng), width(rng));
        let widths: Vec<_> = (0..rng.random_range(1..=3)).map(|_| width(rng)).collect();
        let mut case = Case::new(rng, KINDS[seed % 3], (FORMATS[seed / 3 % 3], precision), rows, inputs, &widths);
        if rng.random_bool(0.25) {
            case.widths.clear();
        }
        case
    }

    fn activated(&self) -> Table {
        let (x, width) = (&self.x, self.weights.cols);
        match self.kind {
            Kind::Identity => x.clone(),
            Kind::Norm => Table::from_rows((0..x.rows).map(|r| rms_norm(x.row(r), self.gain.row(0), EPSILON.into()))),
            Kind::SwiGlu => Table::from_fn(x.rows, width, |r, c| x[(r, c)] * sigmoid(x[(r, c)]) * x[(r, width + c)]),
        }
    }

    fn activation_gradient(&self, d_h: &Table) -> Table {
        let (x, width) = (&self.x, self.weights.cols);
        match self.kind {
            Kind::Identity => d_h.clone(),
            Kind::Norm => Table::from_rows(
                (0..x.rows).map(|r| rms_norm_backward(x.row(r), self.gain.row(0), EPSILON.into(), d_h.row(r))),
            ),
            Kind::SwiGlu => Table::from_fn(x.rows, x.cols, |r, c| {
                let (gate, up) = (x[(r, c % width)], x[(r, width + c % width)]);
                let silu_slope = sigmoid(gate) + gate * sigmoid(gate) * sigmoid(-gate);
                d_h[(r, c % width)] * if c < width { silu_slope * up } else { gate * sigmoid(gate) }
            }),
        }
    }

    /// For each output column under LoRA and each rank: the column, the row of B, and the row of A.
    fn lora_terms(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        let parts = self.widths.iter().enumerate().flat_map(|(part, &width)| std::iter::repeat_n(part, width));
        let rank = self.b.rows;
        parts.enumerate().flat_map(move |(output, part)| (0..rank).map(move |r| (output, r, part * rank + r)))
    }

    /// W with LoRA merged into it.
    fn merged(&self) -> Table {
        let mut merged = self.weights.clone();
        for (output, b_row, a_row) in self.lora_terms() {
            for input in 0..merged.cols {
                merged[(output, input)] += LORA_SCALE * self.b[(b_row, output)] * self.a[(a_row, input)];
            }
        }
        merged
    }

    fn forward(&self) -> Table {
        let bias = self.bias.as_ref().map(|bias| bias.pick(vec![0; self.x.rows]));
        self.activated().times_transposed(&self.merged()).plus(bias.as_ref()).plus(self.residual.as_ref())
    }

    /// The gradients for the activated input and for LoRA.
    fn backward(&self) -> (Table, LoraPair<Table>) {
        let d_merged = self.d_out.transposed().times(&self.activated());
        let (mut a, mut b) = (self.a.map(|_| 0.0), self.b.map(|_| 0.0));
        for (output, b_row, a_row) in self.lora_terms() {
            for input in 0..a.cols {
                a[(a_row, input)] += LORA_SCALE * self.b[(b_row, output)] * d_merged[(output, input)];
                b[(b_row, output)] += LORA_SCALE * self.a[(a_row, input)] * d_merged[(output, input)];
            }
        }
        (self.d_out.times(&self.merged()), LoraPair { a, b })
    }

    fn check<K: Kernels>(&self, device: &K) {
        let [x, gain, d_out] = [&self.x, &self.gain, &self.d_out].map(|table| device.put(table));
        let [bias, residual] = [&self.bias, &self.residual].map(|table| table.as_ref().map(|t| device.put(t)));
        let put_pair = || LoraPair { a: device.put(&self.a), b: device.put(&self.b) };
        let activation = match self.kind {
            Kind::Identity => Activation::Identity,
            Kind::Norm => Activation::Norm(Norm { weight: &gain, epsilon: EPSILON }),
            Kind::SwiGlu => Activation::SwiGlu,
        };
        let (pair, weights) = (put_pair(), device.put_matrix(&self.stored));
        let lora =
            (!self.widths.is_empty()).then(|| Lora { pair: &pair, widths: &self.widths, scale: LORA_SCALE as f32 });
        let layer = Linear { activation, weights: &weights, bias: bias.as_ref(), lora };
        device.assert_holds(&device.activate(&x, activation), &self.activated());
        let tolerance = tolerance(self.stored.precision);
        device.assert_within(tolerance, &device.linear(&x, &layer, residual.as_ref()), &self.forward());

        // Gradients are added to what is there.
        let mut d_lora = put_pair();
        let (d_h, expected) = self.backward();
        device.assert_within(tolerance, &device.linear_backward(&x, &layer, &d_out, &mut d_lora), &d_h);
        device.assert_holds(&d_lora.a, &expected.a.plus(Some(&self.a)));
        device.assert_holds(&d_lora.b, &expected.b.plus(Some(&self.b)));
        let mut d_lora = put_pair();
        device.lora_backward(&x, &layer, &d_out, &mut d_lora);
        device.assert_holds(&d_lora.a, &expected.a.plus(Some(&self.a)));
        device.assert_holds(&d_lora.b, &expected.b.plus(Some(&self.b)));

        let d_x = self.activation_gradient(&d_h);
        let d_h = device.put(&d_h);
        device.assert_holds(&device.activate_backward(&x, activation, &d_h, None), &d_x);
        device.assert_holds(&device.activate_backward(&x, activation, &d_h, Some(&x)), &d_x.plus(Some(&self.x)));
    }
}

#[test]
fn the_oracle_matches_finite_differences() {
    for_cases(18, |seed, rng| {
        let case = Case::any(seed, rng, Precision::Published);
        let loss = |case: Case| dot(&case.forward().values, &case.d_out.values);
        let (d_h, d_lora) = case.backward();
        assert_gradient(rng, &case.x, &case.activation_gradient(&d_h), |x| loss(Case { x: x.clone(), ..case.clone() }));
        assert_gradient(rng, &case.a, &d_lora.a, |a| loss(Case { a: a.clone(), ..case.clone() }));
        assert_gradient(rng, &case.b, &d_lora.b, |b| loss(Case { b: b.clone(), ..case.clone() }));
    });
}

fn odd_shapes(device: &impl Kernels) {
    for_cases(72, |seed, rng| Case::any(seed, rng, Precision::Published).check(device));
}

fn odd_shapes_in_int8(device: &impl Kernels) {
    for_cases(36, |seed, rng| Case::any(seed, rng, Precision::Int8).check(device));
}

fn every_count_of_decoded_rows(device: &impl Kernels) {
    for_cases(27, |seed, rng| Case::new(rng, KINDS[seed % 3], BF16, 1 + seed / 3, 72, &[40, 12]).check(device));
}

fn the_default_models_shapes(device: &impl Kernels) {
    for (rows, storage) in [(1, BF16), (4, BF16), (75, BF16), (1, INT8), (41, INT8)] {
        Case::new(&mut seeded(rows), Kind::Norm, storage, rows, 576, &[576, 192, 192]).check(device);
        Case::new(&mut seeded(rows), Kind::SwiGlu, storage, rows, 1536, &[576]).check(device);
    }
}

/// A small result of long sums is cut into shares, and a long result of short sums takes few lanes for each.
fn lopsided_shapes(device: &impl Kernels) {
    for_cases(4, |seed, rng| {
        let rows = [1, 60][seed % 2];
        let (inputs, outputs) = [(2501, 7), (70, 4099)][seed / 2];
        Case::new(rng, Kind::Identity, BF16, rows, inputs, &[outputs]).check(device);
    });
}

/// Some models have activations in the tens of thousands, where a plain `exp` overflows.
fn huge_activations(device: &impl Kernels) {
    for_cases(6, |seed, rng| {
        let case = Case::new(rng, KINDS[seed % 3], BF16, 2 + 9 * (seed / 3), 32, &[16]);
        Case { x: case.x.map(|value| value * 32768.0), ..case }.check(device);
    });
}

on_every_backend!(
    odd_shapes,
    odd_shapes_in_int8,
    lopsided_shapes,
    every_count_of_decoded_rows,
    the_default_models_shapes,
    huge_activations
);
