//! A linear layer with its LoRA, forward beside backward.

use std::ops::Range;

use super::activation::{add_scaled, scale};
use super::threads::{Split, share};
use super::view::{View, ViewMut};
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

impl Cpu {
    /// `out += x · wᵀ`, with each thread reading its own share of the weights.
    pub(super) fn project(&self, out: ViewMut, x: View, w: View) {
        share(out, Split::Cols(48), x.rows * w.rows * w.cols, &|out, outputs| {
            self.routines.project(out, x, w.rows(outputs));
        });
    }

    /// `out += factors · w`.
    pub(super) fn combine(&self, out: ViewMut, factors: View, w: View) {
        let work = factors.rows * w.rows * w.cols;
        if factors.rows >= 48 {
            share(out, Split::Rows(6), work, &|out, rows| self.routines.combine(out, factors.rows(rows), w));
        } else {
            share(out, Split::Cols(64), work, &|out, cols| self.routines.combine(out, factors, w.cols(cols)));
        }
    }

    /// `scale · h·Aᵀ`.
    fn narrowed(&self, h: &Tensor, lora: &Lora<Self>) -> Tensor {
        let mut narrow = Tensor::zeros(h.rows(), lora.pair.a.rows());
        self.project(narrow.view_mut(), h.view(), lora.pair.a.view());
        scale(&mut narrow, lora.scale);
        narrow
    }

    pub(super) fn linear_forward(&self, x: &Tensor, layer: &Linear<Self>, residual: Option<&Tensor>) -> Tensor {
        let h = self.activated(x, layer.activation);
        let mut out = residual.cloned().unwrap_or_else(|| Tensor::zeros(x.rows(), layer.weights.rows()));
        if let Some(bias) = layer.bias {
            out.each_row_mut().for_each(|row| add_scaled(row, bias, 1.0));
        }
        self.project(out.view_mut(), h.view(), layer.weights.view());
        if let Some(lora) = &layer.lora {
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
        let mut d_h = Tensor::zeros(x.rows(), layer.weights.cols());
        self.combine(d_h.view_mut(), d_out.view(), layer.weights.view());
        let Some(lora) = &layer.lora else { return d_h };

        let h = self.activated(x, layer.activation);
        let narrow = self.narrowed(&h, lora);
        let mut d_narrow = Tensor::zeros(narrow.rows(), narrow.cols());
        for (ranks, cols) in parts(lora) {
            let d_part = d_out.view().cols(cols.clone());
            self.project(d_narrow.view_mut().cols(ranks.clone()), d_part, lora.pair.b.view().cols(cols.clone()));
            self.combine(d_lora.b.view_mut().cols(cols), narrow.view().cols(ranks).transposed(), d_part);
        }
        scale(&mut d_narrow, lora.scale);
        self.combine(d_lora.a.view_mut(), d_narrow.view().transposed(), h.view());
        self.combine(d_h.view_mut(), d_narrow.view(), lora.pair.a.view());
        d_h
    }
}
