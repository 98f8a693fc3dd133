//! The oracles' matrix: f64, and as plain as can be.

use std::ops::{Index, IndexMut};

use rand::Rng;

#[derive(Clone, Debug)]
pub struct Table {
    pub rows: usize,
    pub cols: usize,
    pub values: Vec<f64>,
}

impl Index<(usize, usize)> for Table {
    type Output = f64;

    fn index(&self, (row, col): (usize, usize)) -> &f64 {
        &self.values[row * self.cols + col]
    }
}

impl IndexMut<(usize, usize)> for Table {
    fn index_mut(&mut self, (row, col): (usize, usize)) -> &mut f64 {
        &mut self.values[row * self.cols + col]
    }
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn log_softmax(scores: &[f64]) -> Vec<f64> {
    let top = scores.iter().copied().fold(f64::MIN, f64::max);
    let total: f64 = scores.iter().map(|score| (score - top).exp()).sum();
    scores.iter().map(|score| score - top - total.ln()).collect()
}

impl Table {
    pub fn from_fn(rows: usize, cols: usize, mut value: impl FnMut(usize, usize) -> f64) -> Table {
        Table { rows, cols, values: (0..rows * cols).map(|i| value(i / cols, i % cols)).collect() }
    }

    pub fn from_rows(rows: impl Iterator<Item = Vec<f64>>) -> Table {
        let rows: Vec<_> = rows.collect();
        Table { rows: rows.len(), cols: rows[0].len(), values: rows.concat() }
    }

    pub fn zeros(rows: usize, cols: usize) -> Table {
        Table::from_fn(rows, cols, |_, _| 0.0)
    }

    /// Values within `±size` that f32 holds exactly.
    pub fn random(rng: &mut impl Rng, rows: usize, cols: usize, size: f32) -> Table {
        Table::from_fn(rows, cols, |_, _| rng.random_range(-size..size).into())
    }

    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.cols..][..self.cols]
    }

    pub fn pick(&self, rows: impl IntoIterator<Item = usize>) -> Table {
        Table::from_rows(rows.into_iter().map(|row| self.row(row).to_vec()))
    }

    pub fn map(&self, change: impl Fn(f64) -> f64) -> Table {
        Table::from_fn(self.rows, self.cols, |row, col| change(self[(row, col)]))
    }

    pub fn plus(&self, other: Option<&Table>) -> Table {
        Table::from_fn(self.rows, self.cols, |row, col| self[(row, col)] + other.map_or(0.0, |other| other[(row, col)]))
    }

    pub fn transposed(&self) -> Table {
        Table::from_fn(self.cols, self.rows, |row, col| self[(col, row)])
    }

    pub fn times_transposed(&self, other: &Table) -> Table {
        Table::from_fn(self.rows, other.rows, |row, col| dot(self.row(row), other.row(col)))
    }

    pub fn times(&self, other: &Table) -> Table {
        self.times_transposed(&other.transposed())
    }
}

pub fn rms_norm(x: &[f64], weight: &[f64], epsilon: f64) -> Vec<f64> {
    let rms = (dot(x, x) / x.len() as f64 + epsilon).sqrt();
    x.iter().zip(weight).map(|(x, weight)| x / rms * weight).collect()
}

pub fn rms_norm_backward(x: &[f64], weight: &[f64], epsilon: f64, d_out: &[f64]) -> Vec<f64> {
    let rms = (dot(x, x) / x.len() as f64 + epsilon).sqrt();
    let through_rms = dot(d_out, &rms_norm(x, weight, epsilon)) / (x.len() as f64 * rms * rms);
    (0..x.len()).map(|i| d_out[i] * weight[i] / rms - through_rms * x[i]).collect()
}

/// Checks that `gradient` is the slope of `loss` at `point`, by central differences along a random direction.
#[track_caller]
pub fn assert_gradient(rng: &mut impl Rng, point: &Table, gradient: &Table, loss: impl Fn(&Table) -> f64) {
    let direction = Table::random(rng, point.rows, point.cols, 1.0);
    let moved = |step: f64| loss(&point.plus(Some(&direction.map(|value| value * step))));
    let (measured, claimed) = ((moved(1e-6) - moved(-1e-6)) / 2e-6, dot(&gradient.values, &direction.values));
    assert!((measured - claimed).abs() < 1e-5 * (1.0 + claimed.abs()), "a slope of {measured}, not {claimed}");
}
