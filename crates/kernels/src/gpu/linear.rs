//! Products with weights: linear layers, their LoRA, and the embedding.

use std::ops::Range;

use super::memory::{Block, MAX_BINDING, Matrix, Tensor, TooLarge, Usage};
use super::shaders::{Kernel, Shader};
use super::stream::params;
use super::{Form, Gpu};
use crate::{Activation, DeviceError, Format, Linear, Lora, LoraPair};

/// Up to here the time goes in reading weights, and one fused dispatch beats a tiled product.
const FEW_ROWS: usize = 8;
/// Reading a weight takes about as long as this many multiply-adds.
const READ_COST: usize = 16;
/// Where a LoRA part that does not exist begins.
const NEVER: usize = 1 << 30;

/// Some rows of a matrix that lie in one buffer.
pub struct Slab<'a> {
    block: &'a Block,
    format: Format,
    cols: usize,
    /// Which rows of the buffer.
    rows: Range<usize>,
    /// How many of the rows that were asked for come before these.
    offset: usize,
}

impl Matrix {
    pub(super) fn slabs(&self, wanted: Range<usize>) -> impl Iterator<Item = Slab<'_>> {
        assert!(wanted.end <= self.rows, "rows {wanted:?} of a matrix that has {}", self.rows);
        self.blocks.iter().zip((0..).step_by(self.rows_per_block)).filter_map(move |(block, first)| {
            let (start, end) = (wanted.start.max(first), wanted.end.min(first + self.rows_per_block));
            (start < end).then(|| Slab {
                block,
                format: self.format,
                cols: self.cols,
                rows: start - first..end - first,
                offset: start - wanted.start,
            })
        })
    }
}

impl Tensor {
    fn as_slab(&self) -> Slab<'_> {
        Slab { block: &self.block, format: Format::F32, cols: self.cols, rows: 0..self.rows, offset: 0 }
    }
}

/// Which product, and what is fused with it.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    /// x·W rather than x·Wᵀ.
    backward: bool,
    accumulates: bool,
    /// Takes the matrix-vector kernel, the only one that applies `activation`.
    narrow: bool,
    activation: Activation<'a, Gpu>,
    bias: Option<&'a Tensor>,
    residual: Option<&'a Tensor>,
    /// With the activated input times Aᵀ.
    lora: Option<(&'a Lora<'a, Gpu>, &'a Tensor)>,
}

impl Product<'_> {
    const PLAIN: Self = Product {
        backward: false,
        accumulates: false,
        narrow: false,
        activation: Activation::Identity,
        bias: None,
        residual: None,
        lora: None,
    };
    pub const ADD_BACKWARD: Self = Product { backward: true, accumulates: true, ..Self::PLAIN };

    pub fn forward(rows: usize) -> Self {
        Product { narrow: rows <= FEW_ROWS, ..Self::PLAIN }
    }
}

/// The columns at which the second and third parts begin.
fn part_starts(lora: &Lora<Gpu>) -> [usize; 2] {
    [1, 2].map(|part| if part < lora.widths.len() { lora.widths[..part].iter().sum() } else { NEVER })
}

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
    pub(super) fn new_matrix(&self, format: Format, rows: usize, cols: usize) -> Result<Matrix, DeviceError> {
        let row_bytes = (cols.max(1) as u64).next_multiple_of(4) * format.bytes() as u64;
        let rows_per_block = (MAX_BINDING as u64 / row_bytes) as usize / 4 * 4;
        if rows_per_block == 0 {
            return Err(TooLarge(4 * row_bytes).into());
        }
        let block = |first| self.stream.allocate(Usage::Weights, rows_per_block.min(rows - first) as u64 * row_bytes);
        Ok(Matrix {
            blocks: (0..rows).step_by(rows_per_block).map(block).collect(),
            rows_per_block,
            format,
            rows,
            cols,
        })
    }

    pub(super) fn fill_matrix(&self, matrix: &Matrix, first_row: usize, bytes: &[u8]) {
        let [row_bytes, stride] = [matrix.cols, matrix.cols.next_multiple_of(4)].map(|n| n * matrix.format.bytes());
        assert!(bytes.len().is_multiple_of(row_bytes), "{} bytes are not whole rows of {row_bytes}", bytes.len());
        self.stream.submit_dispatches();
        for slab in matrix.slabs(first_row..first_row + bytes.len() / row_bytes) {
            let own = &bytes[slab.offset * row_bytes..][..slab.rows.len() * row_bytes];
            self.stream.write(slab.block, slab.rows.start * stride, &super::pad_rows(own, row_bytes, stride));
        }
    }

    pub(super) fn look_up(&self, table: &Matrix, tokens: &Tensor) -> Tensor {
        let out = self.unwritten(tokens.rows, table.cols);
        let kernel = Shader::Embed { format: table.format }.barrier_free("forward");
        for slab in table.slabs(0..table.rows) {
            let params = params![out.stride(), tokens.stride(), slab.offset, slab.rows.len()];
            self.stream.dispatch(kernel, out.quads(), &params, &[Some(slab.block), Some(&tokens.block)], &[&out.block]);
        }
        out
    }

    /// The kernel, and the rows and columns of the result in one of its items.
    fn product_kernel(&self, product: &Product, format: Format, rows: usize) -> (Kernel, usize, usize) {
        let (forms, backward) = (self.forms(), product.backward);
        if product.narrow {
            let rows = if rows == 1 { 1 } else { 4 };
            (forms.matvec.kernel(Shader::Matvec { format, rows }, "forward"), rows, 4)
        } else if forms.matmul == Form::Cooperative {
            (Kernel { shader: Shader::MatmulTiled { format, backward }, function: "multiply", team: 128 }, 32, 64)
        } else {
            (Shader::Matmul { format, backward }.barrier_free("multiply"), 8, 8)
        }
    }

    /// One slab's share of a product: some columns of the result going forward, and some terms of it going back.
    pub(super) fn multiply(&self, x: &Tensor, slab: &Slab, product: Product, out: &Tensor) {
        let (x_first, inputs, out_first, outputs) = match product.backward {
            false => (0, slab.cols, slab.offset, slab.rows.len()),
            true => (slab.offset, slab.rows.len(), 0, slab.cols),
        };
        let (activation, norm) = match product.activation {
            Activation::Identity => (0usize, None),
            Activation::Norm(norm) => (1, Some(norm)),
            Activation::SwiGlu => (2, None),
        };
        let (lora, low) = product.lora.unzip();
        let [second_part, third_part] = lora.map_or([NEVER; 2], part_starts);
        let params = params![
            x.rows,
            x.stride(),
            x_first / 4,
            inputs.div_ceil(4),
            slab.cols.div_ceil(4),
            slab.rows.start,
            slab.rows.len(),
            out.stride(),
            out_first / 4,
            outputs,
            product.accumulates,
            activation,
            inputs as f32,
            norm.map_or(0.0, |norm| norm.epsilon),
            product.bias.is_some(),
            product.residual.is_some(),
            lora.map_or(0, |lora| lora.pair.b.rows),
            low.map_or(0, Tensor::stride),
            second_part,
            third_part,
            lora.map_or(0.0, |lora| lora.scale),
        ];
        let fused = [norm.map(|norm| norm.weight), product.bias, product.residual, low, lora.map(|lora| &lora.pair.b)];
        let [norm, bias, residual, low, b] = fused.map(|tensor| tensor.map(|tensor| &tensor.block));
        let reads = [Some(&x.block), Some(slab.block), norm, bias, residual, low, b];

        let (kernel, tile_rows, tile_cols) = self.product_kernel(&product, slab.format, x.rows);
        let items = x.rows.div_ceil(tile_rows).saturating_mul(outputs.div_ceil(tile_cols));
        self.stream.dispatch(kernel, items, &params, &reads, &[&out.block]);
        self.stream.charge(x.rows.max(READ_COST) as u64 * inputs as u64 * outputs as u64);
    }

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
        if let Some(lora) = &layer.lora {
            let is_identity = matches!(layer.activation, Activation::Identity);
            let activated = (!is_identity).then(|| self.activation_forward(x, layer.activation));
            let d_low = self.lora_gradient(activated.as_ref().unwrap_or(x), lora, d_out, d_lora);
            self.multiply(&d_low, &lora.pair.a.as_slab(), Product::ADD_BACKWARD, &d_h);
        }
        d_h
    }

    /// Adds to `d_lora`, and returns the gradient for h·Aᵀ.
    fn lora_gradient(&self, h: &Tensor, lora: &Lora<Gpu>, d_out: &Tensor, d_lora: &LoraPair<Tensor>) -> Tensor {
        let LoraPair { a, b } = lora.pair;
        d_lora.a.expect_shape(a.rows, a.cols);
        d_lora.b.expect_shape(b.rows, b.cols);
        let low = self.lora_down(h, Activation::Identity, lora);
        let d_low = self.padded(h.rows, a.rows);
        let params = |wide: &Tensor, [second, third]: [usize; 2], scale: f32| {
            params![h.rows, wide.stride(), low.stride(), b.rows, lora.widths.len(), second, third, scale]
        };
        let (for_b, for_a) = (params(d_out, part_starts(lora), lora.scale), params(h, [NEVER; 2], 1.0));

        let kernel = self.reduction(Shader::Lora, "backward_low");
        self.run(kernel, h.rows * a.rows, &for_b, [Some(d_out), Some(b)], [&d_low]);
        let kernel = Shader::Lora.barrier_free("backward_matrix");
        self.run(kernel, b.quads(), &for_b, [Some(d_out), Some(&low)], [&d_lora.b]);
        self.run(kernel, a.quads(), &for_a, [Some(h), Some(&d_low)], [&d_lora.a]);
        d_low
    }
}
