//! The arguments of the operations.

use std::ops::Range;

use crate::Kernels;

pub trait Shaped {
    fn rows(&self) -> usize;
    fn cols(&self) -> usize;
}

/// How a published weight is stored. Arithmetic is f32 for all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Bf16,
    F16,
    F32,
}

impl Format {
    pub fn bytes(self) -> usize {
        match self {
            Format::Bf16 | Format::F16 => 2,
            Format::F32 => 4,
        }
    }

    /// The values that little-endian `bytes` hold.
    pub fn decode(self, bytes: &[u8]) -> Vec<f32> {
        // A loop of its own for each, so that it is vectorised: int8 weights all pass through here.
        let shorts = bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair));
        match self {
            Format::Bf16 => shorts.map(|bits| f32::from_bits(u32::from(bits) << 16)).collect(),
            Format::F16 => shorts.map(|bits| half::f16::from_bits(bits).to_f32()).collect(),
            Format::F32 => bytes.as_chunks().0.iter().map(|&quad| f32::from_le_bytes(quad)).collect(),
        }
    }
}

/// How a device keeps frozen weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Precision {
    #[default]
    Published,
    /// As [`crate::int8::quantize`] rounds them.
    Int8,
}

/// Sizes of work that keep a device busy without making anyone wait long.
#[derive(Clone, Copy, Debug)]
pub struct Grain {
    /// Rows in one pass through a block.
    pub rows: usize,
    /// Tokens of the vocabulary in one call of the head.
    pub vocabulary: usize,
    /// Tokens decoded between two readbacks.
    pub tokens_per_read: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub dispatches: u64,
    pub submissions: u64,
    pub readbacks: u64,
    pub allocations: u64,
    /// The device's buffers now, including those kept for reuse.
    pub held_bytes: u64,
}

/// What the work runs on, for a report of speed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hardware {
    /// A GPU's adapter, or a CPU's instruction set.
    pub name: String,
    /// A GPU that is simulated on the CPU.
    pub software: bool,
}

/// One kernel's totals in a profile.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KernelTime {
    pub name: String,
    pub calls: u64,
    pub seconds: f64,
    /// What it must read and write, counting each operand once a call.
    pub bytes: u64,
    pub flops: u64,
}

/// Where one token stands in its sequence and in the KV cache.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub position: u32,
    pub slot: u32,
    /// The slots that it attends to: what all sequences share, its own prompt, and its own reply. Any may be empty;
    /// they do not overlap, and together they include `slot`.
    pub spans: [Range<u32>; 3],
}

/// RMSNorm, with `weight` of shape `[1, cols]`.
pub struct Norm<'a, K: Kernels> {
    pub weight: &'a K::Tensor,
    pub epsilon: f32,
}

/// What is done to a linear layer's input, fused with it where that pays.
pub enum Activation<'a, K: Kernels> {
    Identity,
    Norm(Norm<'a, K>),
    /// Rows are `gate | up`, and become `silu(gate) · up`.
    SwiGlu,
}

// Derives would ask for `K: Copy`.
impl<K: Kernels> Copy for Norm<'_, K> {}
impl<K: Kernels> Clone for Norm<'_, K> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<K: Kernels> Copy for Activation<'_, K> {}
impl<K: Kernels> Clone for Activation<'_, K> {
    fn clone(&self) -> Self {
        *self
    }
}

/// The LoRA matrices of up to three layers that share an input (q, k, v; or gate, up), or their gradients.
pub struct LoraPair<T> {
    /// `[parts · rank, inputs]`: the layers' A, stacked.
    pub a: T,
    /// `[rank, outputs]`: the layers' Bᵀ, side by side.
    pub b: T,
}

/// Output column `n` of part `p` gains `scale · Σᵣ (h · a[p·rank + r]) · b[r, n]`.
pub struct Lora<'a, K: Kernels> {
    pub pair: &'a LoraPair<K::Tensor>,
    /// The number of output columns of each part.
    pub widths: &'a [usize],
    pub scale: f32,
}

pub struct Linear<'a, K: Kernels> {
    pub activation: Activation<'a, K>,
    pub weights: &'a K::Matrix,
    /// `[1, outputs]`.
    pub bias: Option<&'a K::Tensor>,
    pub lora: Option<Lora<'a, K>>,
}

/// Grouped-query attention, with scores scaled by `1 / √head_dim`.
pub struct Attention<'a, K: Kernels> {
    pub heads: usize,
    pub kv_heads: usize,
    /// Even, and at most [`MAX_HEAD_DIM`].
    pub head_dim: usize,
    /// `[positions, head_dim]`: rows of `cos | sin`. Element `i` of a head turns with element `i + head_dim / 2`.
    pub rotary: &'a K::Tensor,
    /// Applied to each head of q and of k before the rotation (Qwen3).
    pub qk_norm: Option<[Norm<'a, K>; 2]>,
}

pub const MAX_HEAD_DIM: usize = 256;

/// A call of [`Kernels::attention`], and what it left.
pub struct AttentionPass<'a, K: Kernels> {
    pub qkv: &'a K::Tensor,
    pub spec: &'a Attention<'a, K>,
    pub layout: &'a K::Layout,
    pub cache: &'a K::Tensor,
    pub out: &'a K::Tensor,
}

/// The output head, fused with log-softmax so that tokens × vocabulary never exists.
pub struct Head<'a, K: Kernels> {
    /// Already normalised.
    pub hidden: &'a K::Tensor,
    pub weights: &'a K::Matrix,
    /// `[rows, 1]`: the token whose log-prob is wanted.
    pub targets: &'a K::Tensor,
    pub temperature: f32,
}

pub struct HeadState<T> {
    /// `[rows, HEAD_STATS]`, whose meaning is the device's own.
    pub stats: T,
    /// The shape of `hidden`. Only there when a gradient is wanted, since it doubles the cost.
    pub expected: Option<T>,
}

pub const HEAD_STATS: usize = 4;

pub struct Moments<T> {
    pub first: T,
    pub second: T,
}

/// With `g = gradient · gradient_scale`: `m ← β₁m + (1−β₁)g`, `v ← β₂v + (1−β₂)g²`, and
/// `p ← p − lr · (m / first_correction) / (√(v / second_correction) + ε)`.
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    pub learning_rate: f32,
    pub beta1: f32,
    pub beta2: f32,
    pub epsilon: f32,
    pub first_correction: f32,
    pub second_correction: f32,
    pub gradient_scale: f32,
}
