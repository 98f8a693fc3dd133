//! A linear layer with its LoRA, forward beside backward.

use std::ops::Range;

use super::activation::{add_scaled, scale};
use super::profile::{Work, timer};
use super::{Cpu, Tensor};
use crate::{Linear, Lora, LoraPair, Shaped};

/// Each part's rows of A, and its output columns.
fn parts<'a>(lora: &'a Lora<Cpu>) -> impl Iterator<Item = (Range<usize>, Range<usize>)> + 'a {
    let rank = lora.pair.b.rows();
    lora.widths.iter().enumerate().scan(0, move |end, (part, width)| {
        *end += width;
        Some((part * rank..(part + 1) * rank, *end - width..*end))
    })
}

fn frozen_work(name: &str, x: &Tensor, layer: &Linear<Cpu>) -> Work {
    Work::product(name, x.rows(), [layer.weights.rows(), layer.weights.cols()], layer.weights.size())
}

fn lora_work(name: &str, x: &Tensor, lora: &Lora<Cpu>, passes: u64) -> Work {
    let size = lora.pair.a.len() + lora.pair.b.len();
    let traffic = size + x.rows() * (lora.pair.a.cols() + lora.pair.b.cols());
    Work { multiply_adds: passes * (x.rows() * size) as u64, ..Work::moving(name, traffic) }
}

impl Cpu {
    /// `scale · h·Aᵀ`.
    fn narrowed(&self, h: &Tensor, lora: &Lora<Self>) -> Tensor {
        let mut narrow = Tensor::zeros(h.rows(), lora.pair.a.rows());
        self.project(narrow.view_mut(), h.view(), lora.pair.a.view());
        scale(&mut narrow, lora.scale);
        narrow
    }

    pub(super) fn linear_forward(&self, x: &Tensor, layer: &Linear<Self>, residual: Option<&Tensor>) -> Tensor {
        let h = self.activated(x, layer.activation);
        let timing = timer(|| frozen_work("linear", x, layer));
        let mut out = residual.cloned().unwrap_or_else(|| Tensor::zeros(x.rows(), layer.weights.rows()));
        if let Some(bias) = layer.bias {
            out.each_row_mut().for_each(|row| add_scaled(row, bias, 1.0));
        }
        self.project_weights(out.view_mut(), h.view(), layer.weights.weights());
        drop(timing);
        if let Some(lora) = &layer.lora {
            let _timing = timer(|| lora_work("lora", x, lora, 1));
            let narrow = self.narrowed(&h, lora);
            for (ranks, cols) in parts(lora) {
                self.combine(
                    out.view_mut().cols(cols.clone()),
                    narrow.view().cols(ranks),
                    lora.pair.b.view().cols(cols),
                );
            }
        }
        out
    }

    pub(super) fn linear_gradient(
        &self,
        x: &Tensor,
        layer: &Linear<Self>,
        d_out: &Tensor,
        d_lora: &mut LoraPair<Tensor>,
    ) -> Tensor {
        let timing = timer(|| frozen_work("linear backward", x, layer));
        let mut d_h = Tensor::zeros(x.rows(), layer.weights.cols());
        self.combine_weights(d_h.view_mut(), d_out, layer.weights.weights());
        drop(timing);
        self.lora_gradient(x, layer, d_out, d_lora, Some(&mut d_h));
        d_h
    }

    /// Adds the LoRA's share to `d_lora`, and to `d_h` if that is wanted.
    pub(super) fn lora_gradient(
        &self,
        x: &Tensor,
        layer: &Linear<Self>,
        d_out: &Tensor,
        d_lora: &mut LoraPair<Tensor>,
        d_h: Option<&mut Tensor>,
    ) {
        let Some(lora) = &layer.lora else { return };
        let h = self.activated(x, layer.activation);
        let _timing = timer(|| lora_work("lora backward", x, lora, 2));
        let narrow = Tensor::transposed(self.narrowed(&h, lora).view());
        let mut d_narrow = Tensor::zeros(narrow.cols(), narrow.rows());
        for (ranks, cols) in parts(lora) {
            let d_part = d_out.view().cols(cols.clone());
            self.project(d_narrow.view_mut().cols(ranks.clone()), d_part, lora.pair.b.view().cols(cols.clone()));
            self.combine(d_lora.b.view_mut().cols(cols), narrow.view().rows(ranks), d_part);
        }
        scale(&mut d_narrow, lora.scale);
        self.combine(d_lora.a.view_mut(), Tensor::transposed(d_narrow.view()).view(), h.view());
        if let Some(d_h) = d_h {
            self.combine(d_h.view_mut(), d_narrow.view(), lora.pair.a.view());
        }
    }
}
