//! The keys and values that sampling keeps from one call to the next.

use std::ops::Range;

use thumbwheel_kernels::{Kernels, Shaped};

use super::batch::Chunk;
use super::packing::{Packing, Place, common_length, even_chunks};
use super::trunk::Tap;
use super::{Engine, Version};
use crate::{Pace, Result, SampleRequest};

const LEAST_SLOTS: usize = 256;

pub struct KvCache<K: Kernels> {
    blocks: Vec<K::Tensor>,
    /// The trunk's output; then the features' states, if the trunk is deep enough to hold them.
    pub taps: Vec<Tap<K>>,
    /// What the first slots hold.
    pub tokens: Vec<u32>,
    /// The version that made the blocks above the trunk.
    version: u64,
}

impl<K: Kernels> Engine<K> {
    /// A cache of at least `slots`, which still holds whatever of `old` is valid.
    pub(super) fn cache_for(&self, old: Option<KvCache<K>>, version: &Version<K>, slots: usize) -> KvCache<K> {
        let old = match old.filter(|old| old.taps[0].depth == version.trunk_depth) {
            Some(old) if old.blocks[0].rows() >= slots => return old,
            old => old.filter(|old| !old.tokens.is_empty()),
        };
        // Doubling keeps growth rare, and a short chat never pays for the whole context.
        let slots = slots.next_power_of_two().min(self.config.context).max(slots).next_multiple_of(LEAST_SLOTS);
        let features = Some(self.feature_depths()).filter(|depths| depths[1] <= version.trunk_depth);
        let mut cache = KvCache {
            blocks: (0..self.config.blocks).map(|_| self.empty_cache(slots)).collect(),
            taps: self.taps([version.trunk_depth].into_iter().chain(features.into_iter().flatten()), slots),
            tokens: Vec::new(),
            version: version.id,
        };
        if let Some(mut old) = old {
            let held: Vec<u32> = (0..old.tokens.len() as u32).collect();
            for (from, to) in old.tensors().zip(cache.tensors()) {
                self.kernels.scatter(&self.kernels.gather(from, &held), to, &held);
            }
            (cache.tokens, cache.version) = (old.tokens, old.version);
        }
        cache
    }

    /// Brings every context row of `packing` into the cache, doing only what the last call has not.
    pub(super) async fn prefill(
        &self,
        cache: &mut KvCache<K>,
        requests: &[SampleRequest],
        packing: &Packing,
        version: &Version<K>,
        pace: &dyn Pace,
    ) -> Result<()> {
        let first = &requests[0].prompt;
        let (held, fresh) = packing.context.split_at(common_length(&cache.tokens, &first[..first.len() - 1]));
        let chunks = |places| even_chunks(places, self.budgets.grain.rows);
        if cache.version != version.id {
            for chunk in chunks(held).map(|places| Chunk::new(&self.kernels, packing, places)) {
                let x = self.kernels.gather(&cache.taps[0].states, &chunk.slots);
                self.advance(cache, x, &chunk, version.trunk_depth..self.config.blocks, version, pace).await?;
            }
        }
        for chunk in chunks(fresh).map(|places| Chunk::new(&self.kernels, packing, places)) {
            let token = |place: Place| requests[place.sequence].prompt[place.position];
            self.feed(cache, &chunk.tokens(&self.kernels, token), &chunk, version, pace).await?;
        }
        cache.version = version.id;
        Ok(())
    }

    /// The last block's output for `tokens`.
    pub(super) async fn feed(
        &self,
        cache: &mut KvCache<K>,
        tokens: &K::Tensor,
        chunk: &Chunk<K>,
        version: &Version<K>,
        pace: &dyn Pace,
    ) -> Result<K::Tensor> {
        let x = self.kernels.embed(&self.weights.embedding, tokens);
        self.record(&mut cache.taps, 0, &x, &chunk.slots);
        self.advance(cache, x, chunk, 0..self.config.blocks, version, pace).await
    }

    async fn advance(
        &self,
        cache: &mut KvCache<K>,
        mut x: K::Tensor,
        chunk: &Chunk<K>,
        blocks: Range<usize>,
        version: &Version<K>,
        pace: &dyn Pace,
    ) -> Result<K::Tensor> {
        for block in blocks {
            x = self.block(block, version.adapter.as_deref()).forward(&x, &chunk.layout, &mut cache.blocks[block]);
            self.record(&mut cache.taps, block + 1, &x, &chunk.slots);
            self.breathe(pace).await?;
        }
        Ok(x)
    }
}

impl<K: Kernels> KvCache<K> {
    fn tensors(&mut self) -> impl Iterator<Item = &mut K::Tensor> {
        self.blocks.iter_mut().chain(self.taps.iter_mut().map(|tap| &mut tap.states))
    }
}
