//! What reward heads read: a reply's states after two early blocks, pooled.

use std::ops::Range;
use std::rc::Rc;

use thumbwheel_kernels::Kernels;

use super::Engine;
use super::batch::{Batch, shapes};
use super::packing::common_rows;
use super::version::Trunk;
use crate::{Pace, Result, Sequence};

/// A sampled reply's features, which wait on the device for the next readback so as not to cost one.
pub struct Unread<K: Kernels> {
    pub sequence: Sequence,
    pub parts: Vec<K::Tensor>,
}

impl<K: Kernels> Engine<K> {
    pub(super) fn feature_depths(&self) -> [usize; 2] {
        self.config.feature_blocks().map(|block| block + 1)
    }

    pub(super) fn pool(&self, taps: &[K::Tensor], slots: Range<usize>) -> Vec<K::Tensor> {
        taps.iter().map(|tap| self.kernels.pool(tap, slots.clone())).collect()
    }

    /// Reads `tensors`, and the features that were waiting for a readback.
    pub(super) async fn read_all(&self, tensors: &[K::Tensor]) -> Result<Vec<Vec<f32>>> {
        let unread = self.unread.take();
        let all: Vec<_> = tensors.iter().chain(unread.iter().flat_map(|reply| &reply.parts)).collect();
        let mut values = self.kernels.read(&all).await.inspect_err(|_| self.forget_rows())?;
        for (reply, parts) in unread.iter().zip(values.split_off(tensors.len()).chunks(self.feature_depths().len())) {
            self.feature_memo.put(&reply.sequence, 0, parts.concat().into());
        }
        Ok(values)
    }

    pub(super) async fn pooled(
        &self,
        sequences: &[Sequence],
        trunk: &Trunk<K>,
        pace: &dyn Pace,
    ) -> Result<Vec<Rc<[f32]>>> {
        if !self.unread.borrow().is_empty() {
            self.read_all(&[]).await?;
        }
        let compute = async |missing: &[Sequence]| self.feature_passes(missing, trunk, pace).await;
        self.feature_memo.get_all(sequences, 0, compute).await
    }

    async fn feature_passes(
        &self,
        sequences: &[Sequence],
        trunk: &Trunk<K>,
        pace: &dyn Pace,
    ) -> Result<Vec<Rc<[f32]>>> {
        let (depths, runs) = (self.feature_depths(), self.micro_batches(sequences));
        let within_trunk = depths[1] <= trunk.depth;
        if within_trunk && runs.len() > 1 {
            // These passes stop short of the trunk's end, so they keep no rows. What they all share is worth keeping.
            let start = &sequences[0].prompt[..=common_rows(&shapes(sequences))];
            let mut space = self.workspace(0..trunk.depth, start.len());
            self.tap(&mut space, [trunk.depth]);
            self.fill_trunk(&mut space, &Batch::of_prompts(&[(start, 1)]), &[true], trunk, pace).await?;
        }
        let mut features = Vec::new();
        for run in runs {
            let batch = Batch::of_sequences(&sequences[run]);
            let mut space = self.workspace(0..depths[1], batch.packing.slots);
            self.tap(&mut space, depths);
            let contexts = if within_trunk { batch.contexts() } else { Vec::new() };
            let is_cached = trunk.caches.restore(&self.kernels, batch.starts(&contexts), &mut space.caches);
            self.feed_places(&mut space, &batch, &batch.places(|slot| !is_cached[slot]), pace).await?;
            let pooled = batch.packing.paths.iter().flat_map(|path| self.pool(&space.taps, path.reply_slots()));
            let values = self.read_all(&pooled.collect::<Vec<_>>()).await?;
            features.extend(values.chunks(depths.len()).map(|parts| parts.concat().into()));
        }
        Ok(features)
    }
}
