//! Linear layers and their LoRA.

use super::memory::Tensor;
use super::product::{NEVER, Product, part_starts};
use super::shaders::Shader;
use super::stream::{Shape, Work, params};
use super::tuning::{LORA_QUADS, LORA_TEAM};
use super::{Form, Gpu};
use crate::{Activation, Linear, Lora, LoraPair};

fn check_layer(x: &Tensor, layer: &Linear<Gpu>) {
    let (outputs, inputs) = (layer.weights.rows, layer.weights.cols);
    x.expect_shape(x.rows, if matches!(layer.activation, Activation::SwiGlu) { 2 * inputs } else { inputs });
    if let Activation::Norm(norm) = layer.activation {
        norm.weight.expect_shape(1, inputs);
    }
    layer.bias.inspect(|bias| bias.expect_shape(1, outputs));
    if let Some(Lora { pair, widths, .. }) = layer.lora {
        assert!(widths.len() <= 3 && widths.iter().sum::<usize>() == outputs, "LoRA parts {widths:?} of {outputs}");
        pair.a.expect_shape(widths.len() * pair.b.rows, inputs);
        pair.b.expect_shape(pair.b.rows, outputs);
    }
}

impl Gpu {
    /// The activated input times Aᵀ. That has too few columns to fill tiles, however many rows it has.
    fn lora_down(&self, x: &Tensor, activation: Activation<Gpu>, lora: &Lora<Gpu>) -> Tensor {
        let low = self.unwritten(x.rows, lora.pair.a.rows);
        self.multiply(x, &lora.pair.a.as_slab(), Product { narrow: true, activation, ..Product::PLAIN }, &low);
        low
    }

    pub(super) fn linear_forward(&self, x: &Tensor, layer: &Linear<Gpu>, residual: Option<&Tensor>) -> Tensor {
        check_layer(x, layer);
        let weights = layer.weights;
        residual.inspect(|residual| residual.expect_shape(x.rows, weights.rows));
        let product = Product::forward(x.rows);
        let fuses = match layer.activation {
            Activation::Identity => true,
            Activation::Norm(_) => product.narrow,
            Activation::SwiGlu => product.narrow && weights.cols.is_multiple_of(4),
        };
        let activated = (!fuses).then(|| self.activation_forward(x, layer.activation));
        let (x, activation) = activated.as_ref().map_or((x, layer.activation), |h| (h, Activation::Identity));

        let low = layer.lora.as_ref().map(|lora| self.lora_down(x, activation, lora));
        let lora = layer.lora.as_ref().zip(low.as_ref());
        let out = self.unwritten(x.rows, weights.rows);
        for slab in weights.slabs(0..weights.rows) {
            self.multiply(x, &slab, Product { activation, bias: layer.bias, residual, lora, ..product }, &out);
        }
        out
    }

    pub(super) fn linear_gradient(
        &self,
        x: &Tensor,
        layer: &Linear<Gpu>,
        d_out: &Tensor,
        d_lora: &LoraPair<Tensor>,
    ) -> Tensor {
        check_layer(x, layer);
        let weights = layer.weights;
        d_out.expect_shape(x.rows, weights.rows);
        let d_h = self.unwritten(x.rows, weights.cols);
        for slab in weights.slabs(0..weights.rows) {
            self.multiply(d_out, &slab, Product { accumulates: slab.offset > 0, ..Product::ADD_BACKWARD }, &d_h);
        }
        if let Some((lora, d_low)) = layer.lora.as_ref().zip(self.lora_gradient(x, layer, d_out, d_lora)) {
            self.multiply(&d_low, &lora.pair.a.as_slab(), Product::ADD_BACKWARD, &d_h);
        }
        d_h
    }

    /// If the layer has a LoRA, adds to `d_lora`, and returns the gradient for h·Aᵀ.
    pub(super) fn lora_gradient(
        &self,
        x: &Tensor,
        layer: &Linear<Gpu>,
        d_out: &Tensor,
        d_lora: &LoraPair<Tensor>,
    ) -> Option<Tensor> {
        check_layer(x, layer);
        d_out.expect_shape(x.rows, layer.weights.rows);
        let lora = layer.lora.as_ref()?;
        let is_identity = matches!(layer.activation, Activation::Identity);
        let activated = (!is_identity).then(|| self.activation_forward(x, layer.activation));
        let h = activated.as_ref().unwrap_or(x);
        let LoraPair { a, b } = lora.pair;
        d_lora.a.expect_shape(a.rows, a.cols);
        d_lora.b.expect_shape(b.rows, b.cols);
        let low = self.lora_down(h, Activation::Identity, lora);
        let d_low = self.padded(h.rows, a.rows);
        let run =
            |kernel, items, wide: &Tensor, other: &Tensor, out: &Tensor, [second, third]: [usize; 2], scale: f32| {
                let (strides, parts) = ([wide.stride(), low.stride()], lora.widths.len());
                let params = params![h.rows, strides[0], strides[1], b.rows, parts, second, third, scale, out.quads()];
                let outputs = if second == NEVER { a.rows } else { b.rows };
                let work = Work {
                    shape: Shape::Product { rows: h.rows, inputs: wide.cols, outputs },
                    bytes: wide.block.bytes() + other.block.bytes() + out.block.bytes(),
                    multiply_adds: h.rows as u64 * wide.cols as u64 * outputs as u64,
                };
                let reads = [Some(&wide.block), Some(&other.block)];
                self.stream.dispatch_work(work, kernel, items, &params, &reads, &[&out.block]);
            };

        let kernel = self.reduction(Shader::Lora, "backward_low");
        run(kernel, h.rows * a.rows, d_out, b, &d_low, part_starts(lora), lora.scale);
        let (kernel, quads) = match self.forms().matmul {
            Form::BarrierFree => (Shader::Lora.barrier_free("backward_matrix"), 1),
            _ => (Form::Cooperative.kernel_of(LORA_TEAM, Shader::Lora, "backward_matrix_shared"), LORA_QUADS),
        };
        run(kernel, b.quads().div_ceil(quads), d_out, &low, &d_lora.b, part_starts(lora), lora.scale);
        run(kernel, a.quads().div_ceil(quads), h, &d_low, &d_lora.a, [NEVER; 2], 1.0);
        Some(d_low)
    }
}
