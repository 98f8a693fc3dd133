//! Whole sequences, packed and cut into chunks of rows.

use std::ops::Range;

use thumbwheel_kernels::{Kernels, Row};

use super::Engine;
use super::packing::{Packing, Place, even_chunks, runs};
use super::row_memo::Starts;
use crate::Sequence;

pub struct Chunk<K: Kernels> {
    pub places: Vec<Place>,
    pub slots: Vec<u32>,
    pub layout: K::Layout,
    /// There if no row predicts a token: a layout in which each attends to itself alone.
    pub context_layout: Option<K::Layout>,
}

impl<K: Kernels> Chunk<K> {
    pub fn new(kernels: &K, packing: &Packing, places: &[Place]) -> Self {
        let rows = packing.rows(places);
        let alone = |row: &Row| Row { spans: [0..0, 0..0, row.slot..row.slot + 1], ..*row };
        let is_context = places.iter().all(|place| place.position < packing.paths[place.sequence].context_rows());
        Self {
            places: places.to_vec(),
            slots: rows.iter().map(|row| row.slot).collect(),
            layout: kernels.layout(&rows),
            context_layout: is_context.then(|| kernels.layout(&rows.iter().map(alone).collect::<Vec<_>>())),
        }
    }

    /// A column of the token that `token` gives for each place.
    pub fn tokens(&self, kernels: &K, token: impl Fn(Place) -> u32) -> K::Tensor {
        let ids: Vec<f32> = self.places.iter().map(|&place| token(place) as f32).collect();
        kernels.upload(&ids, ids.len(), 1)
    }
}

pub struct Batch {
    pub packing: Packing,
    /// Each sequence's prompt, and as much of its reply as is known.
    pub tokens: Vec<Vec<u32>>,
}

pub fn shapes(sequences: &[Sequence]) -> Vec<(&[u32], usize)> {
    sequences.iter().map(|sequence| (sequence.prompt.as_slice(), sequence.reply.len())).collect()
}

impl Batch {
    /// From each prompt, and the most tokens that its reply can have.
    pub fn of_prompts(shapes: &[(&[u32], usize)]) -> Self {
        Self { packing: Packing::new(shapes), tokens: shapes.iter().map(|(prompt, _)| prompt.to_vec()).collect() }
    }

    pub fn of_sequences(sequences: &[Sequence]) -> Self {
        let mut batch = Self::of_prompts(&shapes(sequences));
        batch.tokens.iter_mut().zip(sequences).for_each(|(tokens, sequence)| tokens.extend(&sequence.reply));
        batch
    }

    /// The tokens that have a row: all but each sequence's last.
    pub fn fed(&self) -> Vec<&[u32]> {
        self.tokens.iter().map(|tokens| &tokens[..tokens.len() - 1]).collect()
    }

    pub fn contexts(&self) -> Vec<&[u32]> {
        self.tokens.iter().zip(&self.packing.paths).map(|(tokens, path)| &tokens[..path.context_rows()]).collect()
    }

    pub fn starts<'a>(&'a self, tokens: &'a [&'a [u32]]) -> Starts<'a> {
        Starts { packing: &self.packing, tokens }
    }

    /// The rows that predict the replies' tokens, in the order of the sequences.
    pub fn replies(&self) -> Vec<Place> {
        let own = |sequence: usize| {
            let positions = self.packing.paths[sequence].context_rows()..self.tokens[sequence].len() - 1;
            positions.map(move |position| Place { sequence, position })
        };
        (0..self.tokens.len()).flat_map(own).collect()
    }

    /// The rows whose slot is `wanted`, each after all that it attends to.
    pub fn places(&self, wanted: impl Fn(usize) -> bool) -> Vec<Place> {
        let all = self.packing.context.iter().copied().chain(self.replies());
        all.filter(|&place| wanted(self.packing.slot(place))).collect()
    }
}

impl<K: Kernels> Engine<K> {
    /// Runs of `sequences` that are small enough to go through the model together.
    pub(super) fn micro_batches(&self, sequences: &[Sequence]) -> Vec<Range<usize>> {
        runs(&shapes(sequences), usize::MAX, self.budgets.rows_per_pass)
    }

    pub(super) fn chunks(&self, batch: &Batch, places: &[Place]) -> Vec<Chunk<K>> {
        let chunk = |places| Chunk::new(&self.kernels, &batch.packing, places);
        even_chunks(places, self.budgets.grain.rows).map(chunk).collect()
    }
}
