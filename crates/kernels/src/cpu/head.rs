//! The output head fused with log-softmax.

use std::ops::Range;

use super::activation::{add_scaled, scale};
use super::profile::{Work, timer};
use super::{Cpu, Tensor};
use crate::{HEAD_STATS, Head, HeadState, Shaped};

/// With `z` the logits so far, scaled and less `shift`.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Running {
    shift: f32,
    /// `Σ eᶻ`.
    sum: f32,
    /// `Σ z·eᶻ`.
    weighted: f32,
    /// The target's scaled logit.
    target: f32,
}
const _: () = assert!(size_of::<Running>() == 4 * HEAD_STATS);

impl Cpu {
    pub(super) fn fold_vocabulary(&self, head: &Head<Self>, vocabulary: Range<usize>, state: &mut HeadState<Tensor>) {
        let weights = head.weights.weights().rows(vocabulary.clone());
        let work = |name| {
            let bytes = head.weights.size() / head.weights.rows() * vocabulary.len();
            Work::product(name, head.hidden.rows(), [vocabulary.len(), head.hidden.cols()], bytes)
        };
        let timing = timer(|| work("head"));
        let mut logits = Tensor::zeros(head.hidden.rows(), vocabulary.len());
        self.project_weights(logits.view_mut(), head.hidden.view(), weights);
        drop(timing);

        let timing = timer(|| Work::moving("head softmax", 2 * logits.len()));
        let (first, sharpness) = (vocabulary.start == 0, head.temperature.recip());
        let stats: &mut [Running] = bytemuck::cast_slice_mut(&mut state.stats);
        for (row, (logits, running)) in logits.each_row_mut().zip(stats).enumerate() {
            let target = head.targets[row] as usize;
            if vocabulary.contains(&target) {
                running.target = logits[target - vocabulary.start] * sharpness;
            }
            let terms = self.routines.softmax_terms(logits, sharpness, if first { f32::MIN } else { running.shift });
            let drop = if first { 0.0 } else { running.shift - terms.shift };
            let kept = drop.exp();
            running.weighted = kept * (running.weighted + drop * running.sum) + terms.weighted;
            running.sum = kept * running.sum + terms.sum;
            running.shift = terms.shift;
            if let Some(expected) = state.expected.as_mut().filter(|_| drop != 0.0) {
                scale(expected.row_mut(row), kept);
            }
        }
        drop(timing);
        if let Some(expected) = &mut state.expected {
            let _timing = timer(|| work("head backward"));
            // Summed apart: added one by one to the running total, a vocabulary's unlikely tokens would be rounded away.
            let mut slice = Tensor::zeros(expected.rows(), expected.cols());
            self.combine_weights(slice.view_mut(), &logits, weights);
            add_scaled(expected, &slice, 1.0);
        }
    }

    pub(super) fn close_head(&self, head: &Head<Self>, state: &mut HeadState<Tensor>) -> Tensor {
        let mut out = Tensor::zeros(head.hidden.rows(), 2);
        for (row, running) in bytemuck::cast_slice::<_, Running>(&state.stats).iter().enumerate() {
            let log_sum = running.sum.ln();
            let (logprob, entropy) =
                (running.target - running.shift - log_sum, log_sum - running.weighted / running.sum);
            out.row_mut(row).copy_from_slice(&[logprob, entropy]);
            if let Some(expected) = &mut state.expected {
                let target = head.weights.row(head.targets[row] as usize);
                for (expected, target) in expected.row_mut(row).iter_mut().zip(target) {
                    *expected = (target - *expected / running.sum) / head.temperature;
                }
            }
        }
        out
    }
}
