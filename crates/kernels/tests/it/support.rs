//! Moves tables to and from a device, and draws cases.

use std::ops::RangeInclusive;

use half::{bf16, f16};
use pollster::block_on;
use rand::{Rng, SeedableRng};
pub use rand_pcg::Pcg64;
use thumbwheel_kernels::int8::quantize;
use thumbwheel_kernels::{Form, Format, Forms, Gpu, Kernels, Precision, Shaped};

use crate::table::Table;

pub const FORMATS: [Format; 3] = [Format::Bf16, Format::F16, Format::F32];
pub const BF16: (Format, Precision) = (Format::Bf16, Precision::Published);
pub const INT8: (Format, Precision) = (Format::Bf16, Precision::Int8);
pub const FORMS: [Form; 3] = [Form::BarrierFree, Form::Cooperative, Form::Extended];

/// What [`Device::assert_holds`] allows.
pub const TOLERANCE: f64 = 1e-4;
/// A device may round the inputs of an int8 product to 16 bits: each by up to 1.5e-5 of its row's largest, so by 0.9e-5
/// typically. Where the largest is ten times the typical input, a sum is off by 0.9e-4 of a typical sum, and the worst
/// of many sums by four times that. The error of f32 comes on top.
const INT8_TOLERANCE: f64 = 5e-4;

pub fn tolerance(precision: Precision) -> f64 {
    if precision == Precision::Int8 { INT8_TOLERANCE } else { TOLERANCE }
}

/// Only the extended form gets a device with optional features.
pub fn gpu(form: Form) -> Gpu {
    let opened = if form == Form::Extended { block_on(Gpu::open()) } else { block_on(Gpu::open_without_features()) };
    let gpu = opened.expect("these tests need a GPU or a software Vulkan driver");
    gpu.set_forms(Forms::all(form));
    assert_eq!(gpu.forms(), Forms::all(form), "this test needs an adapter with subgroups and shader-f16");
    gpu
}

pub fn seeded(seed: usize) -> Pcg64 {
    Pcg64::seed_from_u64(seed as u64)
}

/// Runs `check` on seeded cases. A failure's output ends with its seed.
pub fn for_cases(count: usize, mut check: impl FnMut(usize, &mut Pcg64)) {
    for seed in 0..count {
        println!("case {seed}");
        check(seed, &mut seeded(seed));
    }
}

/// A number from any one of `ranges`.
pub fn size<const N: usize>(rng: &mut Pcg64, ranges: [RangeInclusive<usize>; N]) -> usize {
    let range = ranges[rng.random_range(0..N)].clone();
    rng.random_range(range)
}

/// As in decoding, just past it, or as in training.
pub fn row_count(rng: &mut Pcg64) -> usize {
    size(rng, [1..=1, 2..=8, 9..=20, 70..=100])
}

pub fn encode(format: Format, values: &[f64]) -> Vec<u8> {
    let encode = |&value: &f64| match format {
        Format::Bf16 => bf16::from_f64(value).to_le_bytes().to_vec(),
        Format::F16 => f16::from_f64(value).to_le_bytes().to_vec(),
        Format::F32 => (value as f32).to_le_bytes().to_vec(),
    };
    values.iter().flat_map(encode).collect()
}

/// Random weights that `format` holds exactly.
pub fn weights(rng: &mut Pcg64, format: Format, rows: usize, cols: usize) -> Table {
    let exact = Table::random(rng, rows, cols, 2.0 / (cols as f32).sqrt());
    Table { values: format.decode(&encode(format, &exact.values)).into_iter().map(f64::from).collect(), ..exact }
}

/// Weights as they are published, and as a device is to keep them.
#[derive(Clone)]
pub struct Weights {
    pub format: Format,
    pub precision: Precision,
    pub published: Table,
}

impl Weights {
    pub fn random(rng: &mut Pcg64, (format, precision): (Format, Precision), rows: usize, cols: usize) -> Weights {
        let mut published = weights(rng, format, rows, cols);
        if precision == Precision::Int8 {
            // Rows of unlike sizes, so that a neighbour's scale would show. One in seven is all zeros.
            let size = |row: usize| [1.0, 0.5, 2.0, 0.0, 1.0, 0.25, 1.0][row % 7];
            published = Table::from_fn(rows, cols, |row, col| published[(row, col)] * size(row));
        }
        Weights { format, precision, published }
    }

    /// What the oracles multiply by.
    pub fn kept(&self) -> Table {
        let Table { rows, cols, ref values } = self.published;
        if self.precision == Precision::Published {
            return self.published.clone();
        }
        let int8 = quantize(self.format, &encode(self.format, values), cols);
        Table::from_fn(rows, cols, |row, col| f64::from(int8.values[row * cols + col]) * f64::from(int8.scales[row]))
    }
}

pub trait Device: Kernels {
    fn put(&self, table: &Table) -> Self::Tensor {
        self.upload(&table.values.iter().map(|&value| value as f32).collect::<Vec<_>>(), table.rows, table.cols)
    }

    /// Writes a few rows at a time, as a download does.
    fn put_matrix(&self, weights: &Weights) -> Self::Matrix {
        let (format, table) = (weights.format, &weights.published);
        let mut matrix = self.matrix(format, weights.precision, table.rows, table.cols).unwrap();
        for (index, rows) in table.values.chunks(37 * table.cols).enumerate() {
            self.write_rows(&mut matrix, 37 * index, &encode(format, rows));
        }
        matrix
    }

    fn get(&self, tensor: &Self::Tensor) -> Table {
        let values = block_on(self.read(&[tensor])).unwrap().remove(0);
        assert_eq!(values.len(), tensor.rows() * tensor.cols());
        Table { rows: tensor.rows(), cols: tensor.cols(), values: values.into_iter().map(f64::from).collect() }
    }

    #[track_caller]
    fn assert_holds(&self, tensor: &Self::Tensor, expected: &Table) {
        self.assert_within(TOLERANCE, tensor, expected);
    }

    /// `tolerance` is relative to each value plus the typical one, since sums cancel.
    #[track_caller]
    fn assert_within(&self, tolerance: f64, tensor: &Self::Tensor, expected: &Table) {
        let found = self.get(tensor);
        let shape = (expected.rows, expected.cols);
        assert_eq!((found.rows, found.cols), shape);
        let squares: f64 = expected.values.iter().map(|value| value * value).sum();
        let typical = (squares / expected.values.len() as f64).sqrt().max(0.05);
        for (index, (found, expected)) in found.values.iter().zip(&expected.values).enumerate() {
            let is_close = (found - expected).abs() <= tolerance * (typical + expected.abs());
            assert!(is_close, "{found}, not {expected}, at {:?} of {shape:?}", (index / shape.1, index % shape.1));
        }

        // A device may pad its rows. Anything left in the padding would show in a later sum such as this.
        let mut total = self.zeros(1, 1);
        self.add_squares(tensor, &mut total);
        let (total, squares) = (self.get(&total).values[0], found.values.iter().map(|v| v * v).sum::<f64>());
        assert!((total - squares).abs() <= 1e-3 * squares + 1e-30, "squares of {shape:?}: {total}, not {squares}");
    }
}

impl<K: Kernels> Device for K {}
