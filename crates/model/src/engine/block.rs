//! One transformer block, forward beside backward. Sampling, scoring and training all run this.

use thumbwheel_kernels::{Activation, Attention, AttentionPass, Kernels, Linear, Lora, LoraPair, Norm};

use super::Engine;
use super::lora::DeviceAdapter;
use super::weights::{BlockWeights, DOWN, GATE_UP, OUTPUT, QKV};
use crate::ModelConfig;

pub struct Block<'a, K: Kernels> {
    engine: &'a Engine<K>,
    weights: &'a BlockWeights<K>,
    lora: Option<(&'a [LoraPair<K::Tensor>], f32)>,
}

/// What the backward pass needs of the forward one, besides its input.
pub struct Activations<K: Kernels> {
    qkv: K::Tensor,
    attended: K::Tensor,
    middle: K::Tensor,
    gate_up: K::Tensor,
}

pub fn activation_bytes_per_row(config: &ModelConfig) -> usize {
    4 * (2 * (config.heads + config.kv_heads) * config.head_dim + config.hidden + 2 * config.intermediate)
}

impl<K: Kernels> Engine<K> {
    pub(super) fn block<'a>(&'a self, index: usize, adapter: Option<&'a DeviceAdapter<K>>) -> Block<'a, K> {
        let lora = adapter.and_then(|adapter| Some((adapter.block(index)?, adapter.spec.scale())));
        Block { engine: self, weights: &self.weights.blocks[index], lora }
    }

    pub(super) fn norm<'a>(&self, weight: &'a K::Tensor) -> Norm<'a, K> {
        Norm { weight, epsilon: self.config.norm_epsilon }
    }

    /// One block's keys and values.
    pub(super) fn empty_cache(&self, slots: usize) -> K::Tensor {
        self.kernels.zeros(slots, 2 * self.config.kv_heads * self.config.head_dim)
    }
}

impl<K: Kernels> Block<'_, K> {
    fn layer(&self, layer: usize) -> Linear<'_, K> {
        let weights = &self.weights.layers[layer];
        Linear {
            activation: match layer {
                QKV => Activation::Norm(self.engine.norm(&self.weights.attention_norm)),
                GATE_UP => Activation::Norm(self.engine.norm(&self.weights.mlp_norm)),
                DOWN => Activation::SwiGlu,
                _ => Activation::Identity,
            },
            weights: &weights.matrix,
            bias: weights.bias.as_ref(),
            lora: self.lora.map(|(pairs, scale)| Lora { pair: &pairs[layer], widths: &weights.widths, scale }),
        }
    }

    fn attention(&self) -> Attention<'_, K> {
        let config = &self.engine.config;
        Attention {
            heads: config.heads,
            kv_heads: config.kv_heads,
            head_dim: config.head_dim,
            rotary: &self.engine.weights.rotary,
            qk_norm: self.weights.qk_norms.as_ref().map(|norms| norms.each_ref().map(|norm| self.engine.norm(norm))),
        }
    }

    /// All but the last layer, which the backward pass has no use for.
    pub fn activations(&self, x: &K::Tensor, layout: &K::Layout, cache: &mut K::Tensor) -> Activations<K> {
        let kernels = &self.engine.kernels;
        let qkv = kernels.linear(x, &self.layer(QKV), None);
        let attended = kernels.attention(&qkv, &self.attention(), layout, cache);
        let middle = kernels.linear(&attended, &self.layer(OUTPUT), Some(x));
        let gate_up = kernels.linear(&middle, &self.layer(GATE_UP), None);
        Activations { qkv, attended, middle, gate_up }
    }

    pub fn output(&self, saved: &Activations<K>) -> K::Tensor {
        self.engine.kernels.linear(&saved.gate_up, &self.layer(DOWN), Some(&saved.middle))
    }

    pub fn forward(&self, x: &K::Tensor, layout: &K::Layout, cache: &mut K::Tensor) -> K::Tensor {
        self.output(&self.activations(x, layout, cache))
    }

    /// The gradient for `x`.
    pub fn backward(
        &self,
        x: &K::Tensor,
        saved: &Activations<K>,
        layout: &K::Layout,
        d_out: &K::Tensor,
        shared: &mut BlockGradients<K>,
    ) -> K::Tensor {
        let kernels = &self.engine.kernels;
        let mut back = |layer: usize, input: &K::Tensor, d_output: &K::Tensor, carry: Option<&K::Tensor>| {
            let linear = self.layer(layer);
            let d_activated = kernels.linear_backward(input, &linear, d_output, &mut shared.d_lora[layer]);
            match linear.activation {
                Activation::Identity => d_activated,
                activation => kernels.activate_backward(input, activation, &d_activated, carry),
            }
        };
        let d_gate_up = back(DOWN, &saved.gate_up, d_out, None);
        let d_middle = back(GATE_UP, &saved.middle, &d_gate_up, Some(d_out));
        let d_attended = back(OUTPUT, &saved.attended, &d_middle, None);
        let spec = self.attention();
        let pass = AttentionPass { qkv: &saved.qkv, spec: &spec, layout, cache: &shared.cache, out: &saved.attended };
        let d_qkv = kernels.attention_backward(&pass, &d_attended, &mut shared.d_cache);
        back(QKV, x, &d_qkv, Some(&d_middle))
    }
}

/// What all chunks of rows share on their way back through one block.
pub struct BlockGradients<'a, K: Kernels> {
    pub cache: K::Tensor,
    pub d_cache: K::Tensor,
    pub d_lora: &'a mut [LoraPair<K::Tensor>],
}
