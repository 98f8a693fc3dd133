//! One product with weights: which kernel takes it, and how it is dealt to workgroups.

use super::memory::Tensor;
use super::shaders::{Kernel, Shader};
use super::stream::{Shape, Work, params};
use super::tuning::{
    FEW_ROWS, LEAST_SHARE, MATVEC_ROWS, MATVEC_THREADS, MATVEC_WORKGROUP, TILE_LANE_ROWS, TILE_OVERHEAD_ROWS,
    TILE_QUADS, TILE_TEAM, TILE_WORKGROUPS,
};
use super::weights::{Slab, Storage};
use super::{Form, Gpu};
use crate::{Activation, Lora};

/// Reading a weight takes about as long as this many multiply-adds.
const READ_COST: usize = 16;
/// Where a LoRA part that does not exist begins.
pub const NEVER: usize = 1 << 30;

/// Which product, and what is fused with it.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    /// x·W rather than x·Wᵀ.
    pub backward: bool,
    pub accumulates: bool,
    /// Takes the matrix-vector kernel, the only one that applies `activation`.
    pub narrow: bool,
    pub activation: Activation<'a, Gpu>,
    pub bias: Option<&'a Tensor>,
    pub residual: Option<&'a Tensor>,
    /// With the activated input times Aᵀ.
    pub lora: Option<(&'a Lora<'a, Gpu>, &'a Tensor)>,
}

impl Product<'_> {
    pub const PLAIN: Self = Product {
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
pub fn part_starts(lora: &Lora<Gpu>) -> [usize; 2] {
    [1, 2].map(|part| if part < lora.widths.len() { lora.widths[..part].iter().sum() } else { NEVER })
}

struct Plan {
    kernel: Kernel,
    items: usize,
    /// Into how many each sum is cut.
    shares: usize,
}

fn plan_matvec(form: Form, slab: &Slab, rows: usize) -> Plan {
    // Only LoRA's small matrices come here with more rows, and those need many units more than few reads.
    let at_once = MATVEC_ROWS.into_iter().find(|&at_once| rows <= at_once).unwrap_or(MATVEC_ROWS[1]);
    let shader = Shader::Matvec { storage: slab.storage, rows: at_once };
    let units = rows.div_ceil(at_once).saturating_mul(slab.rows.len().div_ceil(4));
    match form {
        Form::BarrierFree => Plan { kernel: shader.barrier_free("alone"), items: units, shares: 1 },
        Form::Extended => Plan { kernel: form.kernel(shader, "in_subgroup"), items: units, shares: 1 },
        Form::Cooperative => {
            // Eight lanes read 128 bytes in a run, which is a whole cache line.
            let wanted = MATVEC_THREADS.div_ceil(units.max(1)).next_power_of_two();
            let shares = wanted.min(1 << slab.stride().max(1).ilog2()).clamp(8, MATVEC_WORKGROUP);
            let kernel = form.kernel_of(MATVEC_WORKGROUP, shader, "together");
            Plan { kernel, items: units.div_ceil(MATVEC_WORKGROUP / shares), shares }
        }
    }
}

fn plan_matmul(form: Form, storage: Storage, backward: bool, [rows, inputs, outputs]: [usize; 3]) -> Plan {
    if form == Form::BarrierFree {
        let kernel = Shader::Matmul { storage, backward }.barrier_free("multiply");
        return Plan { kernel, items: rows.div_ceil(8).saturating_mul(outputs.div_ceil(8)), shares: 1 };
    }
    let height = |lane_rows| lane_rows * TILE_TEAM / TILE_QUADS;
    let cost = |&lane_rows: &usize| rows.div_ceil(height(lane_rows)) * (height(lane_rows) + TILE_OVERHEAD_ROWS);
    let lane_rows = TILE_LANE_ROWS.into_iter().min_by_key(cost).expect("there is a tile");
    let tiles = rows.div_ceil(height(lane_rows)).saturating_mul(outputs.div_ceil(4 * TILE_QUADS));
    let shares = (TILE_WORKGROUPS / tiles.max(1)).min(inputs / (4 * LEAST_SHARE)).max(1);
    // f16 holds every int8 exactly, but not every bf16.
    let half = form == Form::Extended && storage == Storage::Int8;
    let shader = Shader::MatmulTiled { storage, backward, rows: lane_rows, half };
    Plan { kernel: Form::Cooperative.kernel_of(TILE_TEAM, shader, "multiply"), items: tiles * shares, shares }
}

impl Gpu {
    /// One slab's share of a product: some columns of the result going forward, and some terms of it going back.
    pub(super) fn multiply(&self, x: &Tensor, slab: &Slab, product: Product, out: &Tensor) {
        let (x_first, inputs, out_first, outputs) = match product.backward {
            false => (0, slab.cols, slab.offset, slab.rows.len()),
            true => (slab.offset, slab.rows.len(), 0, slab.cols),
        };
        let Plan { kernel, items, shares } = match product.narrow {
            true => plan_matvec(self.forms().matvec, slab, x.rows),
            false => plan_matmul(self.forms().matmul, slab.storage, product.backward, [x.rows, inputs, outputs]),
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
            shares,
            slab.stride(),
            slab.rows.start,
            slab.rows.len(),
            slab.scales_start(),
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
        let run = |work, kernel, items, x: &Tensor, out: &Tensor| {
            let reads = [Some(&x.block), Some(slab.block), norm, bias, residual, low, b];
            self.stream.dispatch_work(work, kernel, items, &params, &reads, &[&out.block]);
        };

        let (rows, weights) = (x.rows as u64, inputs as u64 * outputs as u64);
        let work = Work {
            shape: Shape::Product { rows: x.rows, inputs, outputs },
            bytes: slab.bytes() + 4 * rows * (inputs + outputs) as u64,
            multiply_adds: rows * weights,
        };
        if product.narrow || shares == 1 {
            run(work, kernel, items, x, out);
        } else {
            let partial = self.unwritten(shares * x.rows, outputs);
            run(work, kernel, items, x, &partial);
            let adding = Work { bytes: partial.block.bytes() + 4 * rows * outputs as u64, multiply_adds: 0, ..work };
            run(adding, Shader::MatmulShares.barrier_free("add_up"), x.rows * partial.stride(), &partial, out);
        }
        self.stream.charge(rows.max(READ_COST as u64) * weights);
    }
}
