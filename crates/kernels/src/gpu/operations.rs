//! The trait's methods. Those that take only a dispatch or two are written out here.

use std::ops::Range;

use super::attention::Layout;
use super::memory::Tensor;
use super::product::Product;
use super::shaders::Shader;
use super::stream::{Work, params};
use super::tuning::SEGMENT_QUADS;
use super::weights::Matrix;
use super::{Gpu, pad_rows};
use crate::{
    Activation, AdamStep, Attention, AttentionPass, Counters, DeviceError, Format, Grain, HEAD_STATS, Head, HeadState,
    KernelTime, Kernels, Linear, LoraPair, Moments, Precision, Row,
};

/// A reply has one more readback at its end, so this must be well over four for a quarter of a readback a token.
const TOKENS_PER_READ: usize = 8;
const POOL_EPSILON: f32 = 1e-6;

impl Gpu {
    /// Copies rows between a tensor of just those rows and the `indexed` one that `rows` point into.
    fn move_rows(&self, function: &'static str, source: &Tensor, out: &Tensor, rows: &[u32], indexed: &Tensor) {
        assert!(rows.iter().all(|&row| (row as usize) < indexed.rows), "a row is past the tensor's {}", indexed.rows);
        let listed = self.stream.upload(bytemuck::cast_slice(rows));
        let (items, reads) = (rows.len() * out.stride(), [Some(&source.block), Some(&listed)]);
        let (work, kernel) = (Work::moving(2 * 16 * items as u64), Shader::Rows.barrier_free(function));
        self.stream.dispatch_work(work, kernel, items, &params![out.stride()], &reads, &[&out.block]);
    }
}

fn check_head(head: &Head<Gpu>, state: &HeadState<Tensor>) {
    let (rows, cols) = (head.hidden.rows, head.weights.cols);
    head.hidden.expect_shape(rows, cols);
    head.targets.expect_shape(rows, 1);
    state.stats.expect_shape(rows, HEAD_STATS);
    state.expected.iter().for_each(|expected| expected.expect_shape(rows, cols));
}

impl Kernels for Gpu {
    type Tensor = Tensor;
    type Matrix = Matrix;
    type Layout = Layout;

    fn hardware(&self) -> crate::Hardware {
        crate::Hardware { name: self.description(), software: self.is_software() }
    }

    fn grain(&self) -> Grain {
        match self.is_software() {
            true => Grain { rows: 64, vocabulary: 2048, tokens_per_read: TOKENS_PER_READ },
            false => Grain { rows: 256, vocabulary: 8192, tokens_per_read: TOKENS_PER_READ },
        }
    }

    fn counters(&self) -> Option<Counters> {
        Some(Counters { held_bytes: self.stream.held_bytes() as u64, ..self.stream.counters() })
    }

    fn start_profile(&self) {
        self.stream.start_profile();
    }

    async fn finish_profile(&self) -> Result<Vec<KernelTime>, DeviceError> {
        self.stream.finish_timing().await
    }

    fn zeros(&self, rows: usize, cols: usize) -> Tensor {
        self.add(rows, cols, [None, None])
    }

    fn upload(&self, values: &[f32], rows: usize, cols: usize) -> Tensor {
        assert_eq!(values.len(), rows * cols, "values for {rows} by {cols}");
        let padded = pad_rows(values, cols, cols.next_multiple_of(4));
        Tensor { block: self.stream.upload(bytemuck::cast_slice(&padded)), rows, cols }
    }

    fn layout(&self, rows: &[Row]) -> Layout {
        self.new_layout(rows)
    }

    async fn read(&self, tensors: &[&Tensor]) -> Result<Vec<Vec<f32>>, DeviceError> {
        let sources: Vec<_> = tensors.iter().map(|tensor| (&tensor.block, tensor.quads().saturating_mul(4))).collect();
        let values = self.stream.read(&sources).await?;
        let mut rest = &values[..];
        let unpad = |tensor: &&Tensor| {
            let mut own = Vec::with_capacity(tensor.rows * tensor.cols);
            for _ in 0..tensor.rows {
                own.extend(&rest[..tensor.cols]);
                rest = &rest[4 * tensor.stride()..];
            }
            own
        };
        Ok(tensors.iter().map(unpad).collect())
    }

    async fn settle(&self) -> Result<(), DeviceError> {
        self.stream.settle().await
    }

    fn matrix(&self, format: Format, precision: Precision, rows: usize, cols: usize) -> Result<Matrix, DeviceError> {
        self.new_matrix(format, precision, rows, cols)
    }

    fn write_rows(&self, matrix: &mut Matrix, first_row: usize, bytes: &[u8]) {
        self.fill_matrix(matrix, first_row, bytes);
    }

    fn gather(&self, source: &Tensor, rows: &[u32]) -> Tensor {
        let out = self.unwritten(rows.len(), source.cols);
        self.move_rows("gather", source, &out, rows, source);
        out
    }

    fn scatter(&self, source: &Tensor, target: &mut Tensor, rows: &[u32]) {
        source.expect_shape(rows.len(), target.cols);
        self.move_rows("scatter", source, target, rows, target);
    }

    fn scale_rows(&self, x: &Tensor, factors: &Tensor) -> Tensor {
        factors.expect_shape(x.rows, 1);
        let out = self.unwritten(x.rows, x.cols);
        self.run(Shader::Rows.barrier_free("scale"), x.quads(), &params![x.stride()], [Some(x), Some(factors)], [&out]);
        out
    }

    fn embed(&self, table: &Matrix, tokens: &Tensor) -> Tensor {
        self.look_up(table, tokens)
    }

    fn activate(&self, x: &Tensor, activation: Activation<Self>) -> Tensor {
        self.activation_forward(x, activation)
    }

    fn activate_backward(
        &self,
        x: &Tensor,
        activation: Activation<Self>,
        d_out: &Tensor,
        carry: Option<&Tensor>,
    ) -> Tensor {
        self.activation_gradient(x, activation, d_out, carry)
    }

    fn linear(&self, x: &Tensor, layer: &Linear<Self>, residual: Option<&Tensor>) -> Tensor {
        self.linear_forward(x, layer, residual)
    }

    fn linear_backward(
        &self,
        x: &Tensor,
        layer: &Linear<Self>,
        d_out: &Tensor,
        d_lora: &mut LoraPair<Tensor>,
    ) -> Tensor {
        self.linear_gradient(x, layer, d_out, d_lora)
    }

    fn lora_backward(&self, x: &Tensor, layer: &Linear<Self>, d_out: &Tensor, d_lora: &mut LoraPair<Tensor>) {
        self.lora_gradient(x, layer, d_out, d_lora);
    }

    fn attention(&self, qkv: &Tensor, spec: &Attention<Self>, layout: &Layout, cache: &mut Tensor) -> Tensor {
        self.attend(qkv, spec, layout, cache)
    }

    fn attention_backward(&self, forward: &AttentionPass<Self>, d_out: &Tensor, d_cache: &mut Tensor) -> Tensor {
        self.attention_gradient(forward, d_out, d_cache)
    }

    fn head_accumulate(&self, head: &Head<Self>, vocabulary: Range<usize>, state: &mut HeadState<Tensor>) {
        check_head(head, state);
        let rows = head.hidden.rows;
        let logits = self.unwritten(rows, vocabulary.len());
        for slab in head.weights.slabs(vocabulary.clone()) {
            self.multiply(head.hidden, &slab, Product::forward(rows), &logits);
        }
        let params =
            params![head.temperature.recip(), head.hidden.stride(), logits.stride(), vocabulary.start, logits.cols];
        let (reads, stats) = ([Some(head.targets)], &state.stats);
        let Some(expected) = &state.expected else {
            return self.run(self.reduction(Shader::Head, "accumulate"), rows, &params, reads, [stats, &logits]);
        };
        self.run(self.reduction(Shader::Head, "accumulate_expected"), rows, &params, reads, [stats, &logits, expected]);
        for slab in head.weights.slabs(vocabulary) {
            self.multiply(&logits, &slab, Product::ADD_BACKWARD, expected);
        }
    }

    fn head_finish(&self, head: &Head<Self>, state: &mut HeadState<Tensor>) -> Tensor {
        check_head(head, state);
        let params = params![head.temperature.recip(), head.hidden.stride()];
        if let Some(expected) = &state.expected {
            let target_weights = self.look_up(head.weights, head.targets);
            let reads = [Some(&state.stats), Some(&target_weights)];
            self.run(Shader::Head.barrier_free("backward"), expected.quads(), &params, reads, [expected]);
        }
        let out = self.unwritten(head.hidden.rows, 2);
        self.run(Shader::Head.barrier_free("forward"), out.rows, &params, [Some(&state.stats)], [&out]);
        out
    }

    fn sample(&self, logits: &Tensor, temperature: f32, keys: &[u32]) -> Tensor {
        logits.expect_shape(keys.len(), logits.cols);
        let greedy = temperature == 0.0;
        let inverse_temperature = if greedy { 1.0 } else { temperature.recip() };
        let segments = logits.stride().div_ceil(SEGMENT_QUADS);
        let params = params![logits.stride(), logits.cols, segments, SEGMENT_QUADS, inverse_temperature, greedy];

        let keys = self.stream.upload(bytemuck::cast_slice(keys));
        let summaries = self.unwritten(logits.rows * segments, 4);
        let (kernel, reads) = (self.reduction(Shader::Sample, "summarise"), [Some(&logits.block), Some(&keys)]);
        self.stream.dispatch(kernel, summaries.rows, &params, &reads, &[&summaries.block]);
        let out = self.unwritten(logits.rows, 2);
        self.run(self.reduction(Shader::Sample, "choose"), out.rows, &params, [Some(logits), Some(&summaries)], [&out]);
        out
    }

    fn pool(&self, states: &Tensor, rows: Range<usize>) -> Tensor {
        assert!(!rows.is_empty(), "no rows to pool");
        let scaled = self.normalise(states, rows, None, POOL_EPSILON);
        let out = self.padded(1, 2 * states.cols);
        let params = params![scaled.rows, scaled.stride()];
        self.run(Shader::Pool.barrier_free("forward"), states.cols, &params, [Some(&scaled)], [&out]);
        out
    }

    fn add_squares(&self, x: &Tensor, total: &mut Tensor) {
        total.expect_shape(1, 1);
        let kernel = self.reduction(Shader::Squares, "sum");
        let partial = self.unwritten(x.quads().div_ceil(SEGMENT_QUADS), 1);
        self.run(kernel, partial.rows, &params![x.quads(), SEGMENT_QUADS, false], [Some(x)], [&partial]);
        self.run(kernel, 1, &params![partial.rows, partial.rows, true], [Some(&partial)], [total]);
    }

    fn adam(&self, parameter: &Tensor, gradient: &Tensor, moments: &mut Moments<Tensor>, step: &AdamStep) -> Tensor {
        let Moments { first, second } = &*moments;
        [gradient, first, second].iter().for_each(|other| other.expect_shape(parameter.rows, parameter.cols));
        let params = params![
            step.learning_rate,
            step.beta1,
            step.beta2,
            step.epsilon,
            step.first_correction,
            step.second_correction,
            step.gradient_scale,
        ];
        let out = self.unwritten(parameter.rows, parameter.cols);
        let reads = [Some(parameter), Some(gradient)];
        self.run(Shader::Adam.barrier_free("update"), out.quads(), &params, reads, [&out, first, second]);
        out
    }
}
