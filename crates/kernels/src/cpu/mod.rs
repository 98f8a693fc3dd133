//! The operations in SIMD. They run at once, so reading back never waits.

mod activation;
mod attention;
mod exponentials;
mod head;
mod linear;
mod matrix;
mod products;
mod profile;
mod routines;
mod sampling;
mod simd;
mod tensor;
mod threads;
mod tiles;
mod view;

use std::ops::Range;

use activation::{add_scaled, scale};
use matrix::Matrix;
use profile::{Work, timer};
use routines::Routines;
use tensor::Tensor;

use crate::{
    Activation, AdamStep, Attention, AttentionPass, Counters, DeviceError, Format, Grain, Head, HeadState, KernelTime,
    Kernels, Linear, LoraPair, Moments, Precision, Row, Shaped,
};

/// Natively, threads come from rayon's global pool.
#[derive(Clone, Copy)]
pub struct Cpu {
    routines: Routines,
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

impl Cpu {
    pub fn new() -> Self {
        Self::every_instruction_set()[0]
    }

    /// One for each that this CPU has, fastest first.
    pub fn every_instruction_set() -> Vec<Self> {
        Routines::available().into_iter().map(|routines| Self { routines }).collect()
    }

    /// Says that this engine runs relaxed SIMD, which Wasm code cannot find out for itself.
    #[cfg(target_arch = "wasm32")]
    pub fn allow_relaxed_simd() {
        routines::RELAXED_SIMD.store(true, std::sync::atomic::Ordering::Relaxed);
    }

    pub fn instruction_set(&self) -> &'static str {
        self.routines.name
    }
}

impl Kernels for Cpu {
    type Tensor = Tensor;
    type Matrix = Matrix;
    type Layout = Vec<Row>;

    fn hardware(&self) -> crate::Hardware {
        crate::Hardware { name: self.instruction_set().into(), software: false }
    }

    fn grain(&self) -> Grain {
        // In a browser, 132 rows take a block of SmolLM2-135M some 30 ms, which is as long as chat should wait.
        Grain { rows: if cfg!(target_arch = "wasm32") { 132 } else { 192 }, vocabulary: 1024, tokens_per_read: 1 }
    }

    fn counters(&self) -> Option<Counters> {
        None
    }

    fn start_profile(&self) {
        profile::start();
    }

    async fn finish_profile(&self) -> Result<Vec<KernelTime>, DeviceError> {
        Ok(profile::finish())
    }

    fn zeros(&self, rows: usize, cols: usize) -> Tensor {
        Tensor::zeros(rows, cols)
    }

    fn upload(&self, values: &[f32], rows: usize, cols: usize) -> Tensor {
        let mut tensor = Tensor::zeros(rows, cols);
        tensor.copy_from_slice(values);
        tensor
    }

    fn layout(&self, rows: &[Row]) -> Vec<Row> {
        rows.to_vec()
    }

    async fn read(&self, tensors: &[&Tensor]) -> Result<Vec<Vec<f32>>, DeviceError> {
        Ok(tensors.iter().map(|tensor| tensor.to_vec()).collect())
    }

    async fn settle(&self) -> Result<(), DeviceError> {
        Ok(())
    }

    fn matrix(&self, format: Format, precision: Precision, rows: usize, cols: usize) -> Result<Matrix, DeviceError> {
        Matrix::zeros(format, precision, rows, cols)
    }

    fn write_rows(&self, matrix: &mut Matrix, first_row: usize, bytes: &[u8]) {
        matrix.write_rows(first_row, bytes);
    }

    fn gather(&self, source: &Tensor, rows: &[u32]) -> Tensor {
        let mut out = Tensor::zeros(rows.len(), source.cols());
        out.each_row_mut().zip(rows).for_each(|(out, &row)| out.copy_from_slice(source.row(row as usize)));
        out
    }

    fn scatter(&self, source: &Tensor, target: &mut Tensor, rows: &[u32]) {
        source.each_row().zip(rows).for_each(|(source, &row)| target.row_mut(row as usize).copy_from_slice(source));
    }

    fn scale_rows(&self, x: &Tensor, factors: &Tensor) -> Tensor {
        let mut out = x.clone();
        out.each_row_mut().zip(factors.iter()).for_each(|(row, &factor)| scale(row, factor));
        out
    }

    fn embed(&self, table: &Matrix, tokens: &Tensor) -> Tensor {
        let values: Vec<f32> = tokens.each_row().flat_map(|token| table.row(token[0] as usize)).collect();
        self.upload(&values, tokens.rows(), table.cols())
    }

    fn activate(&self, x: &Tensor, activation: Activation<Self>) -> Tensor {
        self.activated(x, activation).into_owned()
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
        self.lora_gradient(x, layer, d_out, d_lora, None);
    }

    fn attention(&self, qkv: &Tensor, spec: &Attention<Self>, layout: &Vec<Row>, cache: &mut Tensor) -> Tensor {
        self.attend(qkv, spec, layout, cache)
    }

    fn attention_backward(&self, forward: &AttentionPass<Self>, d_out: &Tensor, d_cache: &mut Tensor) -> Tensor {
        self.attend_backward(forward, d_out, d_cache)
    }

    fn head_accumulate(&self, head: &Head<Self>, vocabulary: Range<usize>, state: &mut HeadState<Tensor>) {
        self.fold_vocabulary(head, vocabulary, state);
    }

    fn head_finish(&self, head: &Head<Self>, state: &mut HeadState<Tensor>) -> Tensor {
        self.close_head(head, state)
    }

    fn sample(&self, logits: &Tensor, temperature: f32, keys: &[u32]) -> Tensor {
        let picks = logits.each_row().zip(keys).flat_map(|(logits, &key)| self.sample_row(logits, temperature, key));
        self.upload(&picks.collect::<Vec<_>>(), logits.rows(), 2)
    }

    fn pool(&self, states: &Tensor, rows: Range<usize>) -> Tensor {
        let mut out = Tensor::zeros(1, 2 * states.cols());
        let (mean, last) = out.split_at_mut(states.cols());
        for row in rows.clone().map(|row| states.row(row)) {
            last.copy_from_slice(row);
            scale(last, self.inverse_rms(row, 1e-6));
            add_scaled(mean, last, (rows.len() as f32).recip());
        }
        out
    }

    fn add_squares(&self, x: &Tensor, total: &mut Tensor) {
        total[0] += self.routines.dot(x, x);
    }

    fn adam(&self, parameter: &Tensor, gradient: &Tensor, moments: &mut Moments<Tensor>, step: &AdamStep) -> Tensor {
        let _timing = timer(|| Work::moving("adam", 7 * parameter.len()));
        let mut next = parameter.clone();
        let moments = moments.first.iter_mut().zip(moments.second.iter_mut());
        for ((value, gradient), (first, second)) in next.iter_mut().zip(gradient.iter()).zip(moments) {
            let gradient = gradient * step.gradient_scale;
            *first = step.beta1 * *first + (1.0 - step.beta1) * gradient;
            *second = step.beta2 * *second + (1.0 - step.beta2) * gradient * gradient;
            let spread = (*second / step.second_correction).sqrt() + step.epsilon;
            *value -= step.learning_rate * (*first / step.first_correction) / spread;
        }
        next
    }
}
