//! The output of the frozen blocks. Sampling leaves it behind, so a fresh reply needs no second pass.

use thumbwheel_kernels::Kernels;

use super::Engine;
use super::batch::Batch;
use super::packing::Place;
use super::version::Trunk;
use super::workspace::Workspace;
use crate::{Pace, Result};

impl<K: Kernels> Engine<K> {
    /// The trunk's output for each slot.
    pub(super) async fn trunk_states(&self, batch: &Batch, trunk: &Trunk<K>, pace: &dyn Pace) -> Result<K::Tensor> {
        let missing: Vec<bool> = batch.fed().iter().map(|tokens| !trunk.states.holds(tokens)).collect();
        let blocks = if missing.contains(&true) { 0..trunk.depth } else { 0..0 };
        let mut space = self.workspace(blocks, batch.packing.slots);
        self.tap(&mut space, [trunk.depth]);
        self.fill_trunk(&mut space, batch, &missing, trunk, pace).await?;
        Ok(space.taps.swap_remove(0))
    }

    /// Fills the first tap with the trunk's output, and the caches for the sequences that are `wanted`. It computes only
    /// the rows that are not kept. The output for the other sequences must be.
    pub(super) async fn fill_trunk(
        &self,
        space: &mut Workspace<K>,
        batch: &Batch,
        wanted: &[bool],
        trunk: &Trunk<K>,
        pace: &dyn Pace,
    ) -> Result<()> {
        let (kernels, fed) = (&self.kernels, batch.fed());
        let [wanted_fed, wanted_contexts] = [fed.clone(), batch.contexts()].map(|all| {
            all.into_iter().zip(wanted).map(|(tokens, &wanted)| if wanted { tokens } else { &[] }).collect::<Vec<_>>()
        });
        let has_state = trunk.states.restore(kernels, batch.starts(&fed), &mut space.taps[..1]);
        let is_cached = trunk.caches.restore(kernels, batch.starts(&wanted_fed), &mut space.caches);
        let is_wanted = batch.packing.reached(wanted_fed.iter().map(|tokens| tokens.len()));
        let places = batch.places(|slot| is_wanted[slot] && !(has_state[slot] && is_cached[slot]));
        self.feed_places(space, batch, &places, pace).await?;

        let conversation = trunk.conversation.borrow();
        trunk.states.keep(kernels, batch.starts(&wanted_fed), &space.taps[..1], |_| true, &conversation);
        trunk.caches.keep(kernels, batch.starts(&wanted_contexts), &space.caches, |_| true, &conversation);
        Ok(())
    }

    pub(super) async fn feed_places(
        &self,
        space: &mut Workspace<K>,
        batch: &Batch,
        places: &[Place],
        pace: &dyn Pace,
    ) -> Result<()> {
        for chunk in self.chunks(batch, places) {
            let tokens = chunk.tokens(&self.kernels, |place| batch.tokens[place.sequence][place.position]);
            self.feed(space, &tokens, &chunk, pace).await?;
        }
        Ok(())
    }
}
