//! What one call holds for a run of blocks, and the way of a chunk through them.

use std::ops::Range;

use thumbwheel_kernels::Kernels;

use super::Engine;
use super::batch::Chunk;
use super::block::{Activations, cache_width};
use super::lora::DeviceAdapter;
use crate::{Pace, Result};

/// Every tensor has a row for each slot. No other call sees them, so one that is cancelled leaves nothing half done.
pub struct Workspace<K: Kernels> {
    pub blocks: Range<usize>,
    /// Each block's keys and values.
    pub caches: Vec<K::Tensor>,
    /// The states after each of `depths` blocks.
    pub taps: Vec<K::Tensor>,
    depths: Vec<usize>,
    slots: usize,
}

impl<K: Kernels> Workspace<K> {
    pub fn record(&mut self, kernels: &K, depth: usize, x: &K::Tensor, chunk: &Chunk<K>) {
        for (tap, _) in self.taps.iter_mut().zip(&self.depths).filter(|&(_, &own)| own == depth) {
            kernels.scatter(x, tap, &chunk.slots);
        }
    }
}

impl<K: Kernels> Engine<K> {
    pub(super) fn workspace(&self, blocks: Range<usize>, slots: usize) -> Workspace<K> {
        let caches = blocks.clone().map(|_| self.kernels.zeros(slots, cache_width(&self.config))).collect();
        Workspace { blocks, caches, taps: Vec::new(), depths: Vec::new(), slots }
    }

    pub(super) fn tap(&self, space: &mut Workspace<K>, depths: impl IntoIterator<Item = usize>) {
        space.depths = depths.into_iter().collect();
        space.taps = space.depths.iter().map(|_| self.kernels.zeros(space.slots, self.config.hidden)).collect();
    }

    /// Takes `x` through the workspace's blocks, with a breath after each, and hands each one's activations to `save`.
    /// The model's last block leaves context rows as they were.
    pub(super) async fn advance(
        &self,
        space: &mut Workspace<K>,
        mut x: K::Tensor,
        chunk: &Chunk<K>,
        adapter: Option<&DeviceAdapter<K>>,
        save: &mut dyn FnMut(Activations<K>),
        pace: &dyn Pace,
    ) -> Result<K::Tensor> {
        for (layer, index) in space.blocks.clone().enumerate() {
            let block = self.block(index, adapter);
            let activations = block.activations(&x, chunk, &mut space.caches[layer]);
            x = block.output(&activations).unwrap_or(x);
            save(activations);
            space.record(&self.kernels, index + 1, &x, chunk);
            self.breathe(pace).await?;
        }
        Ok(x)
    }

    /// Takes `tokens` through a workspace of the first blocks, with the adapter off.
    pub(super) async fn feed(
        &self,
        space: &mut Workspace<K>,
        tokens: &K::Tensor,
        chunk: &Chunk<K>,
        pace: &dyn Pace,
    ) -> Result<K::Tensor> {
        let x = self.kernels.embed(&self.weights.embedding, tokens);
        space.record(&self.kernels, 0, &x, chunk);
        self.advance(space, x, chunk, None, &mut drop, pace).await
    }
}
