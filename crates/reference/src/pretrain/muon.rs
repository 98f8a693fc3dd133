//! Muon (Keller Jordan and others, 2024): momentum, with the update made nearly orthogonal.

use burn::tensor::Tensor;

use crate::optimizer::blend;

const MOMENTUM: f64 = 0.95;
/// An odd polynomial that, applied a few times, takes each singular value in (0, 1] to about 1.
const NEWTON_SCHULZ: [f64; 3] = [3.4445, -4.775, 2.0315];
const ITERATIONS: usize = 5;

/// The state for one matrix.
pub(super) struct Muon {
    momentum: Tensor<2>,
}

impl Muon {
    pub fn new(parameter: &Tensor<2>) -> Self {
        Self { momentum: parameter.zeros_like() }
    }

    /// What to subtract from the parameter at a learning rate of 1.
    pub fn direction(&mut self, gradient: Tensor<2>) -> Tensor<2> {
        self.momentum = blend(&self.momentum, gradient.clone(), MOMENTUM);
        let nesterov = blend(&self.momentum, gradient, MOMENTUM);
        match nesterov.dims() {
            [rows, cols] if rows > cols => {
                orthogonalize(nesterov.t()).t().mul_scalar((rows as f64 / cols as f64).sqrt())
            }
            _ => orthogonalize(nesterov),
        }
    }
}

/// Cheapest with no more rows than columns.
fn orthogonalize(x: Tensor<2>) -> Tensor<2> {
    let [a, b, c] = NEWTON_SCHULZ;
    let norm = (x.clone() * x.clone()).sum().sqrt().add_scalar(1e-7).reshape([1, 1]);
    (0..ITERATIONS).fold(x / norm, |x, _| {
        let gram = x.clone().matmul(x.clone().t());
        let polynomial = gram.clone().matmul(gram.clone()).mul_scalar(c) + gram.mul_scalar(b);
        polynomial.matmul(x.clone()) + x.mul_scalar(a)
    })
}
