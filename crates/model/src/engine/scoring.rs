//! Log-probs of whole replies: the blocks above the trunk, and the head.

use std::rc::Rc;

use thumbwheel_kernels::{Activation, HEAD_STATS, Head, HeadState, Kernels, Shaped};

use super::batch::{Batch, Chunk};
use super::lora::zeros_like;
use super::version::Version;
use super::workspace::Workspace;
use super::{Engine, require_finite};
use crate::{Pace, Result, Sequence, TokenScores};

/// The last block's output for a chunk of reply rows, and the token that each should predict.
pub struct Prediction<K: Kernels> {
    states: K::Tensor,
    targets: K::Tensor,
}

impl<K: Kernels> Prediction<K> {
    pub fn new(kernels: &K, states: K::Tensor, chunk: &Chunk<K>, batch: &Batch) -> Self {
        Self { states, targets: chunk.tokens(kernels, |place| batch.tokens[place.sequence][place.position + 1]) }
    }
}

pub struct Scored<K: Kernels> {
    pub scores: Vec<TokenScores>,
    /// If asked for: for each chunk, the gradient of each row's log-prob for the last block's output.
    pub directions: Vec<K::Tensor>,
}

impl TokenScores {
    pub(super) fn joined(&self) -> Rc<[f32]> {
        self.logprobs.iter().chain(&self.entropy).copied().collect()
    }

    fn from_joined(both: &[f32]) -> Self {
        let (logprobs, entropy) = both.split_at(both.len() / 2);
        Self { logprobs: logprobs.to_vec(), entropy: entropy.to_vec() }
    }
}

impl<K: Kernels> Engine<K> {
    pub(super) async fn scores(
        &self,
        sequences: &[Sequence],
        version: &Version<K>,
        temperature: f32,
        pace: &dyn Pace,
    ) -> Result<Vec<TokenScores>> {
        let compute = async |missing: &[Sequence]| {
            let mut joined = Vec::new();
            for run in self.micro_batches(missing) {
                let predictions = self.predict(&missing[run.clone()], version, pace).await?;
                let scored = self.score_predictions(&predictions, &missing[run], temperature, false, pace).await?;
                joined.extend(scored.scores.iter().map(TokenScores::joined));
            }
            Ok(joined)
        };
        let joined = version.scores.get_all(sequences, temperature.to_bits(), compute).await?;
        Ok(joined.iter().map(|both| TokenScores::from_joined(both)).collect())
    }

    pub(super) async fn predict(
        &self,
        sequences: &[Sequence],
        version: &Version<K>,
        pace: &dyn Pace,
    ) -> Result<Vec<Prediction<K>>> {
        let batch = Batch::of_sequences(sequences);
        let states = self.trunk_states(&batch, &version.trunk, pace).await?;
        let mut top = self.top_with_contexts(&batch, &states, version, pace).await?;
        let mut predictions = Vec::new();
        for chunk in self.chunks(&batch, &batch.replies()) {
            let x = self.kernels.gather(&states, &chunk.slots);
            let x = self.advance(&mut top, x, &chunk, version.adapter.as_ref(), &mut drop, pace).await?;
            predictions.push(Prediction::new(&self.kernels, x, &chunk, &batch));
        }
        Ok(predictions)
    }

    /// The blocks above the trunk, with every context row in their caches. It computes only those that are not kept,
    /// from `states`, the trunk's output.
    pub(super) async fn top_with_contexts(
        &self,
        batch: &Batch,
        states: &K::Tensor,
        version: &Version<K>,
        pace: &dyn Pace,
    ) -> Result<Workspace<K>> {
        let (kernels, depth, contexts) = (&self.kernels, version.trunk.depth, batch.contexts());
        let mut top = self.workspace(depth..self.config.blocks, batch.packing.slots);
        let is_cached = version.caches.restore(kernels, batch.starts(&contexts), &mut top.caches);
        let mut fresh = batch.packing.context.clone();
        fresh.retain(|&place| !is_cached[batch.packing.slot(place)]);
        if fresh.is_empty() {
            return Ok(top);
        }
        // Taps have a row for every slot, which is too dear when few of them could be kept.
        let for_a_step = version.adapter.is_some() && batch.packing.slots <= 2 * self.budgets.context_rows;
        if for_a_step {
            self.tap(&mut top, depth + 1..self.config.blocks);
        }
        for chunk in self.chunks(batch, &fresh) {
            let x = kernels.gather(states, &chunk.slots);
            self.advance(&mut top, x, &chunk, version.adapter.as_ref(), &mut drop, pace).await?;
        }
        let conversation = version.trunk.conversation.borrow();
        version.caches.keep(kernels, batch.starts(&contexts), &top.caches, |_| true, &conversation);
        if for_a_step {
            version.inputs.keep(kernels, batch.starts(&contexts), &top.taps, |slot| !is_cached[slot], &[]);
            self.tap(&mut top, []);
        }
        Ok(top)
    }

    pub(super) fn final_norm(&self) -> Activation<'_, K> {
        Activation::Norm(self.norm(&self.weights.final_norm))
    }

    pub(super) async fn score_predictions(
        &self,
        predictions: &[Prediction<K>],
        sequences: &[Sequence],
        temperature: f32,
        with_directions: bool,
        pace: &dyn Pace,
    ) -> Result<Scored<K>> {
        let (mut results, mut directions) = (Vec::new(), Vec::new());
        for prediction in predictions {
            let (result, direction) = self.head(prediction, temperature, with_directions, pace).await?;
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
        Ok(Scored { scores: scores.collect(), directions })
    }

    async fn head(
        &self,
        Prediction { states, targets }: &Prediction<K>,
        temperature: f32,
        with_direction: bool,
        pace: &dyn Pace,
    ) -> Result<(K::Tensor, Option<K::Tensor>)> {
        #[cfg(test)]
        super::tests::tally(|work| work.head += states.rows());
        let (kernels, step, vocabulary) = (&self.kernels, self.budgets.grain.vocabulary, self.config.vocabulary);
        let hidden = kernels.activate(states, self.final_norm());
        let head = Head { hidden: &hidden, weights: self.weights.head(), targets, temperature };
        let expected = with_direction.then(|| zeros_like(kernels, states));
        let mut state = HeadState { stats: kernels.zeros(states.rows(), HEAD_STATS), expected };
        for first in (0..vocabulary).step_by(step) {
            kernels.head_accumulate(&head, first..vocabulary.min(first + step), &mut state);
            self.breathe(pace).await?;
        }
        let result = kernels.head_finish(&head, &mut state);
        let through_norm = |d_hidden| kernels.activate_backward(states, self.final_norm(), &d_hidden, None);
        Ok((result, state.expected.map(through_norm)))
    }
}
