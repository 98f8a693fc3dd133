//! Log-probs of whole replies, and the way back from their slopes into the adapter.
//!
//! Only the blocks above the trunk run here, block by block over chunks of rows, with a breath after each.

use std::rc::Rc;

use thumbwheel_kernels::{Activation, HEAD_STATS, Head, HeadState, Kernels, Shaped};

use super::batch::{Batch, Chunk};
use super::block::{Activations, BlockGradients, activation_bytes_per_row};
use super::lora::{DeviceAdapter, zeros_like};
use super::{Engine, Version, require_finite};
use crate::{Error, Pace, Result, Sequence, Slopes, TokenScores};

/// A block's part in a forward pass.
struct BlockTape<K: Kernels> {
    cache: K::Tensor,
    /// For each chunk: its input, and its activations unless they are to be computed again.
    chunks: Vec<(K::Tensor, Option<Activations<K>>)>,
}

struct Pass<K: Kernels> {
    batch: Batch<K>,
    scores: Vec<TokenScores>,
    /// Empty unless a gradient is wanted, as is `directions`.
    tape: Vec<BlockTape<K>>,
    /// The last block's output for each chunk.
    outputs: Vec<K::Tensor>,
    /// For each chunk of reply rows, the gradient of each row's log-prob for its normalised state.
    directions: Vec<K::Tensor>,
}

impl<K: Kernels> Engine<K> {
    pub(super) async fn scores(
        &self,
        sequences: &[Sequence],
        version: &Version<K>,
        temperature: f32,
        pace: &dyn Pace,
    ) -> Result<Vec<TokenScores>> {
        let mut scores = Vec::new();
        for run in self.micro_batches(sequences) {
            scores.extend(self.forward(&sequences[run], version, temperature, false, pace).await?.scores);
        }
        Ok(scores)
    }

    /// The base model's scores never change, so they are kept.
    pub(super) async fn base_scores(
        &self,
        sequences: &[Sequence],
        base: &Version<K>,
        temperature: f32,
        pace: &dyn Pace,
    ) -> Result<Vec<TokenScores>> {
        let compute = async |missing: &[Sequence]| {
            let scores = self.scores(missing, base, temperature, pace).await?;
            Ok(scores.into_iter().map(|scores| [scores.logprobs, scores.entropy].concat().into()).collect())
        };
        let split = |both: Rc<[f32]>| {
            let (logprobs, entropy) = both.split_at(both.len() / 2);
            TokenScores { logprobs: logprobs.to_vec(), entropy: entropy.to_vec() }
        };
        let joined = self.reference_memo.get_all(sequences, temperature.to_bits(), compute).await?;
        Ok(joined.into_iter().map(split).collect())
    }

    pub(super) async fn gradient_of(
        &self,
        sequences: &[Sequence],
        version: &Version<K>,
        temperature: f32,
        slopes: Slopes<'_>,
        pace: &dyn Pace,
    ) -> Result<DeviceAdapter<K>> {
        let adapter = version.trainable()?;
        // The loss needs every log-prob before it gives a slope, but only one micro-batch's tape fits. So the others
        // are scored now, and go forward again when their turn comes.
        let mut runs = self.micro_batches(sequences);
        let last = runs.pop().ok_or_else(|| Error::InvalidInput("there is nothing to train on".into()))?;
        let mut scores = self.scores(&sequences[..last.start], version, temperature, pace).await?;
        let pass = self.forward(&sequences[last.clone()], version, temperature, true, pace).await?;
        scores.extend(pass.scores.iter().cloned());

        let slopes = slopes(&scores)?;
        if !slopes.iter().map(Vec::len).eq(sequences.iter().map(|sequence| sequence.reply.len())) {
            return Err(Error::InvalidInput("the loss did not give one slope for each reply token".into()));
        }
        let mut gradient = adapter.zeros_like(&self.kernels);
        self.backward(pass, adapter, &slopes[last].concat(), &mut gradient, pace).await?;
        for run in runs {
            let pass = self.forward(&sequences[run.clone()], version, temperature, true, pace).await?;
            self.backward(pass, adapter, &slopes[run].concat(), &mut gradient, pace).await?;
        }
        Ok(gradient)
    }

    async fn forward(
        &self,
        sequences: &[Sequence],
        version: &Version<K>,
        temperature: f32,
        for_gradient: bool,
        pace: &dyn Pace,
    ) -> Result<Pass<K>> {
        let trunk = self.trunk(sequences, version.trunk_depth, pace).await?;
        let batch = self.batch(sequences);
        let mut states: Vec<_> = batch.chunks.iter().map(|chunk| self.upload_trunk(&trunk, chunk)).collect();

        let mut tape = Vec::new();
        let mut room = self.budgets.activation_bytes;
        for index in version.trunk_depth..self.config.blocks {
            let block = self.block(index, version.adapter.as_deref());
            let mut taped = BlockTape { cache: self.empty_cache(batch.packing.slots), chunks: Vec::new() };
            for (x, chunk) in states.iter_mut().zip(&batch.chunks) {
                let activations = block.activations(x, &chunk.layout, &mut taped.cache);
                let input = std::mem::replace(x, block.output(&activations));
                if for_gradient {
                    let left = room.checked_sub(input.rows() * activation_bytes_per_row(&self.config));
                    room = left.unwrap_or(room);
                    taped.chunks.push((input, left.map(|_| activations)));
                }
                self.breathe(pace).await?;
            }
            tape.extend(for_gradient.then_some(taped));
        }

        let (mut results, mut directions) = (Vec::new(), Vec::new());
        for (x, chunk) in states.iter().zip(&batch.chunks).skip(batch.context_chunks) {
            let targets = chunk.tokens(&self.kernels, |place| sequences[place.sequence].token(place.position + 1));
            let (result, direction) = self.head(x, &targets, temperature, for_gradient, pace).await?;
            results.push(result);
            directions.extend(direction);
        }
        let values = self.read_all(&results).await?.concat();
        require_finite(&values)?;
        let mut rows = values.chunks_exact(2).map(|row| (row[0], row[1]));
        let scores = sequences.iter().map(|sequence| {
            let (logprobs, entropy) = rows.by_ref().take(sequence.reply.len()).unzip();
            TokenScores { logprobs, entropy }
        });
        Ok(Pass { scores: scores.collect(), batch, tape, outputs: states, directions })
    }

    fn upload_trunk(&self, trunk: &[Rc<[f32]>], chunk: &Chunk<K>) -> K::Tensor {
        let width = self.config.hidden;
        let rows = chunk.places.iter().map(|place| &trunk[place.sequence][place.position * width..][..width]);
        self.kernels.upload(&rows.collect::<Vec<_>>().concat(), chunk.places.len(), width)
    }

    pub(super) fn final_norm(&self) -> Activation<'_, K> {
        Activation::Norm(self.norm(&self.weights.final_norm))
    }

    async fn head(
        &self,
        x: &K::Tensor,
        targets: &K::Tensor,
        temperature: f32,
        for_gradient: bool,
        pace: &dyn Pace,
    ) -> Result<(K::Tensor, Option<K::Tensor>)> {
        let (kernels, step, vocabulary) = (&self.kernels, self.budgets.grain.vocabulary, self.config.vocabulary);
        let hidden = kernels.activate(x, self.final_norm());
        let head = Head { hidden: &hidden, weights: self.weights.head(), targets, temperature };
        let expected = for_gradient.then(|| zeros_like(kernels, x));
        let mut state = HeadState { stats: kernels.zeros(x.rows(), HEAD_STATS), expected };
        for first in (0..vocabulary).step_by(step) {
            kernels.head_accumulate(&head, first..vocabulary.min(first + step), &mut state);
            self.breathe(pace).await?;
        }
        Ok((kernels.head_finish(&head, &mut state), state.expected))
    }

    async fn backward(
        &self,
        pass: Pass<K>,
        adapter: &DeviceAdapter<K>,
        mut slopes: &[f32],
        gradient: &mut DeviceAdapter<K>,
        pace: &dyn Pace,
    ) -> Result<()> {
        let kernels = &self.kernels;
        let (context, replies) = pass.outputs.split_at(pass.batch.context_chunks);
        let mut d_states: Vec<_> = context.iter().map(|x| zeros_like(kernels, x)).collect();
        for (x, direction) in replies.iter().zip(&pass.directions) {
            let own = slopes.split_off(..x.rows()).expect("one slope a row");
            let d_hidden = kernels.scale_rows(direction, &kernels.upload(own, own.len(), 1));
            d_states.push(kernels.activate_backward(x, self.final_norm(), &d_hidden, None));
        }

        for (index, taped) in (adapter.spec.first_block..self.config.blocks).zip(pass.tape).rev() {
            let block = self.block(index, Some(adapter));
            let d_cache = zeros_like(kernels, &taped.cache);
            let mut shared = BlockGradients { cache: taped.cache, d_cache, d_lora: gradient.block_mut(index) };
            // Last chunk first: a row's keys and values have their gradient once all later rows have been through.
            for (((x, saved), chunk), d_x) in taped.chunks.into_iter().zip(&pass.batch.chunks).zip(&mut d_states).rev()
            {
                let saved = saved.unwrap_or_else(|| block.activations(&x, &chunk.layout, &mut shared.cache));
                *d_x = block.backward(&x, &saved, &chunk.layout, d_x, &mut shared);
                self.breathe(pace).await?;
            }
        }
        Ok(())
    }
}
