//! RMSNorm and SwiGLU, where they are not fused into a product.

use std::ops::Range;

use super::Gpu;
use super::memory::Tensor;
use super::shaders::Shader;
use super::stream::params;
use crate::Activation;

impl Gpu {
    /// An absent term is zeros.
    pub(super) fn add(&self, rows: usize, cols: usize, terms: [Option<&Tensor>; 2]) -> Tensor {
        terms.iter().flatten().for_each(|term| term.expect_shape(rows, cols));
        let out = self.unwritten(rows, cols);
        let params = params![terms[0].is_some(), terms[1].is_some()];
        self.run(Shader::Add.barrier_free("add"), out.quads(), &params, terms, [&out]);
        out
    }

    pub(super) fn normalise(&self, x: &Tensor, rows: Range<usize>, weight: Option<&Tensor>, epsilon: f32) -> Tensor {
        assert!(rows.end <= x.rows, "rows {rows:?} of a tensor that has {}", x.rows);
        weight.inspect(|weight| weight.expect_shape(1, x.cols));
        let out = self.unwritten(rows.len(), x.cols);
        let params = params![x.stride(), x.cols as f32, epsilon, rows.start, weight.is_some()];
        self.run(self.reduction(Shader::RmsNorm, "forward"), out.rows, &params, [Some(x), weight], [&out]);
        out
    }

    pub(super) fn activation_forward(&self, x: &Tensor, activation: Activation<Gpu>) -> Tensor {
        match activation {
            Activation::Identity => self.add(x.rows, x.cols, [Some(x), None]),
            Activation::Norm(norm) => self.normalise(x, 0..x.rows, Some(norm.weight), norm.epsilon),
            Activation::SwiGlu => {
                let out = self.padded(x.rows, x.cols / 2);
                x.expect_shape(out.rows, 2 * out.cols);
                let params = params![out.cols, x.stride(), out.stride()];
                self.run(Shader::SwiGlu.barrier_free("forward"), out.rows * out.cols, &params, [Some(x)], [&out]);
                out
            }
        }
    }

    pub(super) fn activation_gradient(
        &self,
        x: &Tensor,
        activation: Activation<Gpu>,
        d_out: &Tensor,
        carry: Option<&Tensor>,
    ) -> Tensor {
        carry.inspect(|carry| carry.expect_shape(x.rows, x.cols));
        match activation {
            Activation::Identity => self.add(x.rows, x.cols, [Some(d_out), carry]),
            Activation::Norm(norm) => {
                d_out.expect_shape(x.rows, x.cols);
                norm.weight.expect_shape(1, x.cols);
                let d_x = self.unwritten(x.rows, x.cols);
                let params = params![x.stride(), x.cols as f32, norm.epsilon, 0usize, true, carry.is_some()];
                let reads = [Some(x), Some(norm.weight), Some(d_out), carry];
                self.run(self.reduction(Shader::RmsNorm, "backward"), x.rows, &params, reads, [&d_x]);
                d_x
            }
            Activation::SwiGlu => {
                x.expect_shape(d_out.rows, 2 * d_out.cols);
                let d_x = self.padded(x.rows, x.cols);
                let params = params![d_out.cols, x.stride(), d_out.stride(), carry.is_some()];
                let reads = [Some(x), Some(d_out), carry];
                self.run(Shader::SwiGlu.barrier_free("backward"), x.rows * d_out.cols, &params, reads, [&d_x]);
                d_x
            }
        }
    }
}
