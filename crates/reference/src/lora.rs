//! A LoRA adapter on the device.

use burn::tensor::{Device, Tensor};
use thumbwheel_model::{Adapter, AdapterSpec, LoraWeights, ModelConfig, Projection, Result};

use crate::device::{matrix, read};

const MATRICES_A_BLOCK: usize = 2 * Projection::ALL.len();

/// Cheap to clone, and a clone never changes: tensors are shared until one is written.
#[derive(Clone)]
pub(crate) struct Lora {
    pub spec: AdapterSpec,
    /// A then B, for each projection of each covered block.
    pub matrices: Vec<Tensor<2>>,
}

impl Lora {
    pub fn upload(adapter: &Adapter, config: &ModelConfig, device: &Device) -> Self {
        let rank = adapter.spec.rank;
        let pair = |(weights, projection): (&LoraWeights, Projection)| {
            let (outputs, inputs) = projection.shape(config);
            [matrix(weights.a.clone(), [rank, inputs], device), matrix(weights.b.clone(), [outputs, rank], device)]
        };
        let layers = adapter.blocks.iter().flat_map(|block| block.iter().zip(Projection::ALL));
        Self { spec: adapter.spec, matrices: layers.flat_map(pair).collect() }
    }

    pub async fn download(self) -> Result<Adapter> {
        let block = |matrices: &[Vec<f32>]| {
            std::array::from_fn(|layer| LoraWeights {
                a: matrices[2 * layer].clone(),
                b: matrices[2 * layer + 1].clone(),
            })
        };
        let blocks = read(self.matrices).await?.chunks(MATRICES_A_BLOCK).map(block).collect();
        Ok(Adapter { spec: self.spec, blocks })
    }

    pub fn map(&self, change: fn(&Tensor<2>) -> Tensor<2>) -> Self {
        Self { spec: self.spec, matrices: self.matrices.iter().map(change).collect() }
    }

    /// What the adapter adds to a layer's output, if it covers that block.
    pub fn change(&self, block: usize, projection: Projection, x: &Tensor<2>) -> Option<Tensor<2>> {
        let at = block.checked_sub(self.spec.first_block)? * MATRICES_A_BLOCK + 2 * projection as usize;
        let [a, b] = [at, at + 1].map(|at| self.matrices[at].clone().t());
        Some(x.clone().matmul(a).mul_scalar(self.spec.scale()).matmul(b))
    }
}
