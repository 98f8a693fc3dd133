//! The frozen weights on a device.

use thumbwheel_kernels::Kernels;

use crate::Projection;

/// A block's seven projections run as four layers, since those that read the same input are stacked.
pub const LAYERS: [&[Projection]; 4] = [
    &[Projection::Query, Projection::Key, Projection::Value],
    &[Projection::Output],
    &[Projection::Gate, Projection::Up],
    &[Projection::Down],
];
pub const QKV: usize = 0;
pub const OUTPUT: usize = 1;
pub const GATE_UP: usize = 2;
pub const DOWN: usize = 3;

pub struct LayerWeights<K: Kernels> {
    pub matrix: K::Matrix,
    pub bias: Option<K::Tensor>,
    /// The outputs of each stacked projection.
    pub widths: Vec<usize>,
}

pub struct BlockWeights<K: Kernels> {
    pub attention_norm: K::Tensor,
    pub mlp_norm: K::Tensor,
    pub qk_norms: Option<[K::Tensor; 2]>,
    /// In the order of [`LAYERS`].
    pub layers: Vec<LayerWeights<K>>,
}

pub struct ModelWeights<K: Kernels> {
    pub embedding: K::Matrix,
    pub blocks: Vec<BlockWeights<K>>,
    pub final_norm: K::Tensor,
    /// None if it is the embedding.
    pub head: Option<K::Matrix>,
    pub rotary: K::Tensor,
}

impl<K: Kernels> ModelWeights<K> {
    pub fn head(&self) -> &K::Matrix {
        self.head.as_ref().unwrap_or(&self.embedding)
    }
}
