//! What the frozen blocks give for a sequence: the trunk's output, and the features that reward heads read.
//! Sampling leaves both behind, so a fresh reply needs no second pass.

use std::rc::Rc;

use thumbwheel_kernels::Kernels;

use super::Engine;
use super::packing::Path;
use crate::{Pace, Result, Sequence};

/// The state of every slot after `depth` blocks.
pub struct Tap<K: Kernels> {
    pub depth: usize,
    pub states: K::Tensor,
}

impl<K: Kernels> Engine<K> {
    pub(super) fn feature_depths(&self) -> [usize; 2] {
        self.config.feature_blocks().map(|block| block + 1)
    }

    pub(super) fn taps(&self, depths: impl IntoIterator<Item = usize>, slots: usize) -> Vec<Tap<K>> {
        depths.into_iter().map(|depth| Tap { depth, states: self.kernels.zeros(slots, self.config.hidden) }).collect()
    }

    pub(super) fn record(&self, taps: &mut [Tap<K>], depth: usize, x: &K::Tensor, slots: &[u32]) {
        for tap in taps.iter_mut().filter(|tap| tap.depth == depth) {
            self.kernels.scatter(x, &mut tap.states, slots);
        }
    }

    pub(super) fn whole_states(&self, tap: &Tap<K>, path: &Path) -> K::Tensor {
        self.kernels.gather(&tap.states, &path.slots())
    }

    pub(super) fn pooled_states(&self, tap: &Tap<K>, path: &Path) -> K::Tensor {
        self.kernels.pool(&tap.states, path.reply_slots())
    }

    /// For each sequence, the state of each of its rows after `depth` blocks.
    pub(super) async fn trunk(&self, sequences: &[Sequence], depth: usize, pace: &dyn Pace) -> Result<Vec<Rc<[f32]>>> {
        let compute = async |missing: &[Sequence]| self.frozen_pass(missing, &[depth], Self::whole_states, pace).await;
        self.trunk_memo.get_all(sequences, depth as u32, compute).await
    }

    pub(super) async fn pooled(&self, sequences: &[Sequence], pace: &dyn Pace) -> Result<Vec<Rc<[f32]>>> {
        let depths = self.feature_depths();
        let compute = async |missing: &[Sequence]| self.frozen_pass(missing, &depths, Self::pooled_states, pace).await;
        self.feature_memo.get_all(sequences, 0, compute).await
    }

    /// Runs the blocks with no adapter, and joins what `take` makes of each sequence at each of the rising `depths`.
    async fn frozen_pass(
        &self,
        sequences: &[Sequence],
        depths: &[usize],
        take: fn(&Self, &Tap<K>, &Path) -> K::Tensor,
        pace: &dyn Pace,
    ) -> Result<Vec<Rc<[f32]>>> {
        let mut results = Vec::new();
        for run in self.micro_batches(sequences) {
            let sequences = &sequences[run];
            let batch = self.batch(sequences);
            let mut taps = self.taps(depths.iter().copied(), batch.packing.slots);
            let mut states = Vec::new();
            for chunk in &batch.chunks {
                let tokens = chunk.tokens(&self.kernels, |place| sequences[place.sequence].token(place.position));
                let x = self.kernels.embed(&self.weights.embedding, &tokens);
                self.record(&mut taps, 0, &x, &chunk.slots);
                states.push(x);
            }
            let mut cache = self.empty_cache(batch.packing.slots);
            for block in 0..depths[depths.len() - 1] {
                for (x, chunk) in states.iter_mut().zip(&batch.chunks) {
                    *x = self.block(block, None).forward(x, &chunk.layout, &mut cache);
                    self.record(&mut taps, block + 1, x, &chunk.slots);
                    self.breathe(pace).await?;
                }
            }
            let taken = batch.packing.paths.iter().flat_map(|path| taps.iter().map(|tap| take(self, tap, path)));
            let values = self.read_all(&taken.collect::<Vec<_>>()).await?;
            results.extend(values.chunks(depths.len()).map(|parts| parts.concat().into()));
        }
        Ok(results)
    }
}
