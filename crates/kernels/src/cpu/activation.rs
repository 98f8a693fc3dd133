//! RMSNorm and SwiGLU, forward beside backward.

use std::borrow::Cow;

use super::profile::{Work, timer};
use super::threads::{Split, share};
use super::{Cpu, Tensor};
use crate::{Activation, Norm, Shaped};

/// About what an element costs here, in multiply-adds of a matrix product.
const ELEMENT_WORK: usize = 16;

impl Cpu {
    pub(super) fn inverse_rms(&self, x: &[f32], epsilon: f32) -> f32 {
        (self.routines.dot(x, x) / x.len() as f32 + epsilon).sqrt().recip()
    }

    pub(super) fn normalize(&self, x: &mut [f32], norm: Norm<Self>) {
        let scale = self.inverse_rms(x, norm.epsilon);
        for (x, weight) in x.iter_mut().zip(norm.weight.iter()) {
            *x = *x * scale * weight;
        }
    }

    /// Turns `gradient`, that of `normalize(x)`, into that of `x`.
    pub(super) fn normalize_backward(&self, x: &[f32], norm: Norm<Self>, gradient: &mut [f32]) {
        for (gradient, weight) in gradient.iter_mut().zip(norm.weight.iter()) {
            *gradient *= weight;
        }
        let scale = self.inverse_rms(x, norm.epsilon);
        let along = self.routines.dot(x, gradient) * scale * scale / x.len() as f32;
        for (gradient, x) in gradient.iter_mut().zip(x) {
            *gradient = scale * (*gradient - x * along);
        }
    }

    fn swiglu(&self, x: &[f32], out: &mut [f32]) {
        let (gate, up) = x.split_at(out.len());
        out.copy_from_slice(gate);
        self.routines.logistic(out);
        for ((out, gate), up) in out.iter_mut().zip(gate).zip(up) {
            *out *= gate * up;
        }
    }

    fn swiglu_backward(&self, x: &[f32], d_out: &[f32], d_x: &mut [f32]) {
        let ((gate, up), (d_gate, d_up)) = (x.split_at(d_out.len()), d_x.split_at_mut(d_out.len()));
        d_gate.copy_from_slice(gate);
        self.routines.logistic(d_gate);
        for ((((d_gate, d_up), gate), up), d_out) in d_gate.iter_mut().zip(d_up).zip(gate).zip(up).zip(d_out) {
            let open = *d_gate;
            *d_up = d_out * gate * open;
            *d_gate = d_out * up * open * (1.0 + gate * (1.0 - open));
        }
    }

    pub(super) fn activated<'a>(&self, x: &'a Tensor, activation: Activation<Self>) -> Cow<'a, Tensor> {
        Cow::Owned(match activation {
            Activation::Identity => return Cow::Borrowed(x),
            Activation::Norm(norm) => build_rows("rmsnorm", x, x.cols(), &|row, out| {
                out.copy_from_slice(x.row(row));
                self.normalize(out, norm);
            }),
            Activation::SwiGlu => build_rows("swiglu", x, x.cols() / 2, &|row, out| self.swiglu(x.row(row), out)),
        })
    }

    pub(super) fn activation_gradient(
        &self,
        x: &Tensor,
        activation: Activation<Self>,
        d_out: &Tensor,
        carry: Option<&Tensor>,
    ) -> Tensor {
        build_rows("activation backward", x, x.cols(), &|row, d_x| {
            match activation {
                Activation::Identity => d_x.copy_from_slice(d_out.row(row)),
                Activation::Norm(norm) => {
                    d_x.copy_from_slice(d_out.row(row));
                    self.normalize_backward(x.row(row), norm, d_x);
                }
                Activation::SwiGlu => self.swiglu_backward(x.row(row), d_out.row(row), d_x),
            }
            if let Some(carry) = carry {
                add_scaled(d_x, carry.row(row), 1.0);
            }
        })
    }
}

fn build_rows(name: &str, x: &Tensor, cols: usize, fill: &(dyn Fn(usize, &mut [f32]) + Sync)) -> Tensor {
    let rows = x.rows();
    let _timing = timer(|| Work::moving(name, x.len() + rows * cols));
    let mut out = Tensor::zeros(rows, cols);
    share(out.view_mut(), Split::Rows(1), rows * cols * ELEMENT_WORK, &|mut out, rows| {
        rows.enumerate().for_each(|(local, row)| fill(row, out.row(local)));
    });
    out
}

pub fn add_scaled(target: &mut [f32], values: &[f32], factor: f32) {
    assert_eq!(target.len(), values.len());
    target.iter_mut().zip(values).for_each(|(target, value)| *target += value * factor);
}

pub fn scale(values: &mut [f32], factor: f32) {
    values.iter_mut().for_each(|value| *value *= factor);
}
