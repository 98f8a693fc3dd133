//! The operations in WGSL, through wgpu. No adapter opens yet.
#![expect(unused_variables, reason = "no value of the type exists")]

use std::ops::Range;

use crate::*;

pub enum Gpu {}

impl Shaped for Gpu {
    fn rows(&self) -> usize {
        match *self {}
    }
    fn cols(&self) -> usize {
        match *self {}
    }
}

impl Gpu {
    pub async fn open() -> Result<Gpu, DeviceError> {
        Err(DeviceError::Unavailable("this build has no shaders".into()))
    }
    pub fn description(&self) -> String {
        match *self {}
    }
    pub fn is_software(&self) -> bool {
        match *self {}
    }
    pub async fn self_test(&self) -> Result<(), DeviceError> {
        match *self {}
    }
    pub async fn choose_forms(&self) -> Result<(), DeviceError> {
        match *self {}
    }
}

impl Kernels for Gpu {
    type Tensor = Gpu;
    type Matrix = Gpu;
    type Layout = Gpu;

    fn grain(&self) -> Grain {
        match *self {}
    }
    fn counters(&self) -> Option<Counters> {
        match *self {}
    }
    fn zeros(&self, rows: usize, cols: usize) -> Self::Tensor {
        match *self {}
    }
    fn upload(&self, values: &[f32], rows: usize, cols: usize) -> Self::Tensor {
        match *self {}
    }
    fn layout(&self, rows: &[Row]) -> Self::Layout {
        match *self {}
    }
    async fn read(&self, tensors: &[&Self::Tensor]) -> Result<Vec<Vec<f32>>, DeviceError> {
        match *self {}
    }
    async fn settle(&self) -> Result<(), DeviceError> {
        match *self {}
    }
    fn matrix(&self, format: Format, rows: usize, cols: usize) -> Result<Self::Matrix, DeviceError> {
        match *self {}
    }
    fn write_rows(&self, matrix: &mut Self::Matrix, first_row: usize, bytes: &[u8]) {
        match *self {}
    }
    fn gather(&self, source: &Self::Tensor, rows: &[u32]) -> Self::Tensor {
        match *self {}
    }
    fn scatter(&self, source: &Self::Tensor, target: &mut Self::Tensor, rows: &[u32]) {
        match *self {}
    }
    fn scale_rows(&self, x: &Self::Tensor, factors: &Self::Tensor) -> Self::Tensor {
        match *self {}
    }
    fn embed(&self, table: &Self::Matrix, tokens: &Self::Tensor) -> Self::Tensor {
        match *self {}
    }
    fn activate(&self, x: &Self::Tensor, activation: Activation<Self>) -> Self::Tensor {
        match *self {}
    }
    fn activate_backward(
        &self,
        x: &Self::Tensor,
        activation: Activation<Self>,
        d_out: &Self::Tensor,
        carry: Option<&Self::Tensor>,
    ) -> Self::Tensor {
        match *self {}
    }
    fn linear(&self, x: &Self::Tensor, layer: &Linear<Self>, residual: Option<&Self::Tensor>) -> Self::Tensor {
        match *self {}
    }
    fn linear_backward(
        &self,
        x: &Self::Tensor,
        layer: &Linear<Self>,
        d_out: &Self::Tensor,
        d_lora: &mut LoraPair<Self::Tensor>,
    ) -> Self::Tensor {
        match *self {}
    }
    fn attention(
        &self,
        qkv: &Self::Tensor,
        spec: &Attention<Self>,
        layout: &Self::Layout,
        cache: &mut Self::Tensor,
    ) -> Self::Tensor {
        match *self {}
    }
    fn attention_backward(
        &self,
        forward: &AttentionPass<Self>,
        d_out: &Self::Tensor,
        d_cache: &mut Self::Tensor,
    ) -> Self::Tensor {
        match *self {}
    }
    fn head_accumulate(&self, head: &Head<Self>, vocabulary: Range<usize>, state: &mut HeadState<Self::Tensor>) {
        match *self {}
    }
    fn head_finish(&self, head: &Head<Self>, state: &mut HeadState<Self::Tensor>) -> Self::Tensor {
        match *self {}
    }
    fn sample(&self, logits: &Self::Tensor, temperature: f32, keys: &[u32]) -> Self::Tensor {
        match *self {}
    }
    fn pool(&self, states: &Self::Tensor, rows: Range<usize>) -> Self::Tensor {
        match *self {}
    }
    fn add_squares(&self, x: &Self::Tensor, total: &mut Self::Tensor) {
        match *self {}
    }
    fn adam(
        &self,
        parameter: &Self::Tensor,
        gradient: &Self::Tensor,
        moments: &mut Moments<Self::Tensor>,
        step: &AdamStep,
    ) -> Self::Tensor {
        match *self {}
    }
}
