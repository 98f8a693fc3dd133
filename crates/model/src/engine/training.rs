//! The way back from the slopes of log-probs into the adapter.
//!
//! Rows are cut into the same chunks whatever has been kept, so the gradient is summed in one order and a seed gives
//! one run.

use thumbwheel_kernels::Kernels;

use super::Engine;
use super::batch::{Batch, Chunk, shapes};
use super::block::{Activations, BlockGradients, cache_width};
use super::lora::{DeviceAdapter, zeros_like};
use super::packing::common_rows;
use super::scoring::Prediction;
use super::version::Version;
use super::workspace::Workspace;
use crate::{Error, Pace, Result, Sequence, Slopes};

/// What a micro-batch's forward pass leaves for the way back.
struct Tape<K: Kernels> {
    batch: Batch,
    /// The first rows, which a later micro-batch will take back.
    deferred: usize,
    /// The trunk's output. The inputs of the other blocks are the taps of `top`.
    states: K::Tensor,
    top: Workspace<K>,
    /// Each with its activations in the first blocks. Those in the rest are computed again.
    chunks: Vec<(Chunk<K>, Vec<Activations<K>>)>,
}

/// What the micro-batches so far add up to.
struct Sums<K: Kernels> {
    gradient: DeviceAdapter<K>,
    /// The slots of the rows that all sequences start with. They go back once, with the last micro-batch.
    common: Vec<u32>,
    /// For each block, the gradient for those rows' keys and values.
    d_common: Vec<K::Tensor>,
}

impl<K: Kernels> Engine<K> {
    pub(super) async fn gradient_of(
        &self,
        sequences: &[Sequence],
        version: &Version<K>,
        temperature: f32,
        slopes: Slopes<'_>,
        pace: &dyn Pace,
    ) -> Result<DeviceAdapter<K>> {
        let (adapter, runs) = (version.trainable()?, self.micro_batches(sequences));
        let (first, others) =
            runs.split_first().ok_or_else(|| Error::InvalidInput("there is nothing to train on".into()))?;
        let common = common_rows(&shapes(sequences));
        let deferred = |is_last| if is_last { 0 } else { common };

        // The loss needs every log-prob before it gives a slope, but only one micro-batch's tape fits. So the others
        // are scored now, and go through the blocks again in their turn. They meet the head once, if its results fit.
        let reply_rows: usize = sequences[first.end..].iter().map(|sequence| sequence.reply.len()).sum();
        let keep_directions = reply_rows <= self.budgets.trunk_bytes / (4 * self.config.hidden);
        let mut later = Vec::new();
        for own in others.iter().map(|run| &sequences[run.clone()]) {
            let predictions = self.predict(own, version, pace).await?;
            later.push(self.score_predictions(&predictions, own, temperature, keep_directions, pace).await?);
        }
        let own = &sequences[first.clone()];
        let (tape, predictions) = self.record(own, version, deferred(others.is_empty()), pace).await?;
        let scored = self.score_predictions(&predictions, own, temperature, true, pace).await?;
        drop(predictions);
        let scores: Vec<_> = [&scored].into_iter().chain(&later).flat_map(|scored| scored.scores.clone()).collect();
        for (sequence, scores) in sequences.iter().zip(&scores) {
            version.scores.put(sequence, temperature.to_bits(), scores.joined());
        }

        let slopes = slopes(&scores)?;
        if !slopes.iter().map(Vec::len).eq(sequences.iter().map(|sequence| sequence.reply.len())) {
            return Err(Error::InvalidInput("the loss did not give one slope for each reply token".into()));
        }
        let gradient = adapter.zeros_like(&self.kernels);
        let mut sums = Sums { gradient, common: (0..common as u32).collect(), d_common: Vec::new() };
        self.backward(tape, scored.directions, &slopes[first.clone()], adapter, &mut sums, pace).await?;
        for (run, mut scored) in others.iter().zip(later) {
            let (own, slopes, is_last) = (&sequences[run.clone()], &slopes[run.clone()], run.end == sequences.len());
            if !is_last && slopes.iter().flatten().all(|&slope| slope == 0.0) {
                continue;
            }
            let (tape, predictions) = self.record(own, version, deferred(is_last), pace).await?;
            if !keep_directions {
                scored = self.score_predictions(&predictions, own, temperature, true, pace).await?;
            }
            self.backward(tape, scored.directions, slopes, adapter, &mut sums, pace).await?;
        }
        Ok(sums.gradient)
    }

    async fn record(
        &self,
        sequences: &[Sequence],
        version: &Version<K>,
        deferred: usize,
        pace: &dyn Pace,
    ) -> Result<(Tape<K>, Vec<Prediction<K>>)> {
        let (kernels, depth, batch) = (&self.kernels, version.trunk.depth, Batch::of_sequences(sequences));
        let states = self.trunk_states(&batch, &version.trunk, pace).await?;
        let mut top = self.workspace(depth..self.config.blocks, batch.packing.slots);
        self.tap(&mut top, depth + 1..self.config.blocks);
        let contexts = batch.contexts();
        let is_cached = version.caches.restore(kernels, batch.starts(&contexts), &mut top.caches);
        let has_inputs = version.inputs.restore(kernels, batch.starts(&contexts), &mut top.taps);
        let is_known = |slot: usize| is_cached[slot] && (has_inputs[slot] || slot < deferred);

        let mut room = self.room_for_activations(version, batch.packing.slots);
        let (mut chunks, mut predictions) = (Vec::new(), Vec::new());
        for chunk in
            [&batch.packing.context, &batch.replies()].map(|own| self.chunks(&batch, own)).into_iter().flatten()
        {
            let mut saved = Vec::new();
            if !chunk.slots.iter().all(|&slot| is_known(slot as usize)) {
                let mut save = |activations: Activations<K>| {
                    room = room.saturating_sub(activations.bytes());
                    saved.extend((room > 0).then_some(activations));
                };
                let x = kernels.gather(&states, &chunk.slots);
                let x = self.advance(&mut top, x, &chunk, version.adapter.as_ref(), &mut save, pace).await?;
                predictions.extend(chunk.context_layout.is_none().then(|| Prediction::new(kernels, x, &chunk, &batch)));
            }
            chunks.push((chunk, saved));
        }
        Ok((Tape { batch, deferred, states, top, chunks }, predictions))
    }

    /// What is left of the budget by the kept rows, and by each block's inputs, cache and gradient for that cache.
    fn room_for_activations(&self, version: &Version<K>, slots: usize) -> usize {
        let kept =
            version.row_memos().map(|memo| memo.bytes()).iter().sum::<usize>() + self.base.borrow().caches.bytes();
        let row_bytes = 4 * (self.config.hidden + 2 * cache_width(&self.config));
        let tape = (slots * (self.config.blocks - version.trunk.depth)).saturating_mul(row_bytes);
        self.budgets.step_bytes.saturating_sub(kept).saturating_sub(tape)
    }

    async fn backward(
        &self,
        Tape { batch, deferred, states, mut top, chunks }: Tape<K>,
        mut directions: Vec<K::Tensor>,
        slopes: &[Vec<f32>],
        adapter: &DeviceAdapter<K>,
        sums: &mut Sums<K>,
        pace: &dyn Pace,
    ) -> Result<()> {
        let (kernels, packing) = (&self.kernels, &batch.packing);
        let mut d_caches: Vec<_> = top.caches.iter().map(|cache| zeros_like(kernels, cache)).collect();
        // A row has no gradient unless it, or one that attends to it, has a slope.
        let mut is_live = packing.reached(packing.paths.iter().zip(slopes).map(|(path, slopes)| {
            slopes.iter().rposition(|&slope| slope != 0.0).map_or(0, |last| path.context_rows() + last + 1)
        }));
        for (d_common, d_cache) in sums.d_common.drain(..).zip(&mut d_caches) {
            kernels.scatter(&d_common, d_cache, &sums.common);
            is_live[..sums.common.len()].fill(true);
        }
        is_live[..deferred].fill(false);

        // Last chunk first: a row's keys and values have their gradient once all later rows have been through.
        for (mut chunk, mut saved) in chunks.into_iter().rev() {
            let direction = directions.pop();
            let all = 0..chunk.slots.len() as u32;
            let rows: Vec<u32> = all.filter(|&row| is_live[chunk.slots[row as usize] as usize]).collect();
            if rows.is_empty() {
                continue;
            }
            if rows.len() < chunk.slots.len() {
                let places: Vec<_> = rows.iter().map(|&row| chunk.places[row as usize]).collect();
                chunk = Chunk::new(kernels, packing, &places);
                saved.iter_mut().for_each(|activations| activations.keep_rows(kernels, &rows));
            }
            let mut d_x = direction.map(|direction| {
                let own = chunk
                    .places
                    .iter()
                    .map(|place| slopes[place.sequence][place.position - packing.paths[place.sequence].context_rows()]);
                let own = kernels.upload(&own.collect::<Vec<_>>(), rows.len(), 1);
                kernels.scale_rows(&kernels.gather(&direction, &rows), &own)
            });
            for (layer, index) in top.blocks.clone().enumerate().rev() {
                let (block, cache) = (self.block(index, Some(adapter)), &mut top.caches[layer]);
                let x = kernels.gather(layer.checked_sub(1).map_or(&states, |tap| &top.taps[tap]), &chunk.slots);
                let kept = if layer < saved.len() { saved.pop() } else { None };
                let activations = kept.unwrap_or_else(|| block.activations(&x, &chunk, cache));
                let shared =
                    BlockGradients { cache, d_cache: &mut d_caches[layer], d_lora: sums.gradient.block_mut(index) };
                d_x = block.backward(&x, &activations, &chunk, d_x.as_ref(), shared);
                self.breathe(pace).await?;
            }
        }
        if deferred > 0 {
            sums.d_common = d_caches.iter().map(|d_cache| kernels.gather(d_cache, &sums.common)).collect();
        }
        Ok(())
    }
}
