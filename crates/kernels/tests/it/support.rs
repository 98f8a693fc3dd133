//! Moves tables to and from a device, and draws cases.

use std::ops::RangeInclusive;

use half::{bf16, f16};
use pollster::block_on;
use rand::{Rng, SeedableRng};
pub use rand_pcg::Pcg64;
use thumbwheel_kernels::{Form, Format, Forms, Gpu, Kernels, Precision, Shaped};

use crate::table::Table;

pub const FORMATS: [Format; 3] = [Format::Bf16, Format::F16, Format::F32];

pub fn gpu(form: Form) -> Gpu {
    let gpu = block_on(Gpu::open()).expect("these tests need a GPU or a software Vulkan driver");
    gpu.set_forms(Forms::all(form));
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

pub trait Device: Kernels {
    fn put(&self, table: &Table) -> Self::Tensor {
        self.upload(&table.values.iter().map(|&value| value as f32).collect::<Vec<_>>(), table.rows, table.cols)
    }

    /// Writes a few rows at a time, as a download does.
    fn put_matrix(&self, format: Format, table: &Table) -> Self::Matrix {
        let mut matrix = self.matrix(format, Precision::Published, table.rows, table.cols).unwrap();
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
        self.assert_within(1e-4, tensor, expected);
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
