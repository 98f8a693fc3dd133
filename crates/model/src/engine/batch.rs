//! Whole sequences, packed and cut into chunks of rows.

use std::ops::Range;

use thumbwheel_kernels::Kernels;

use super::Engine;
use super::packing::{Packing, Place, even_chunks, runs};
use crate::Sequence;

pub struct Chunk<K: Kernels> {
    pub places: Vec<Place>,
    pub slots: Vec<u32>,
    pub layout: K::Layout,
}

impl<K: Kernels> Chunk<K> {
    pub fn new(kernels: &K, packing: &Packing, places: &[Place]) -> Self {
        let rows = packing.rows(places);
        Self {
            places: places.to_vec(),
            slots: rows.iter().map(|row| row.slot).collect(),
            layout: kernels.layout(&rows),
        }
    }

    /// A column of the token that `token` gives for each place.
    pub fn tokens(&self, kernels: &K, token: impl Fn(Place) -> u32) -> K::Tensor {
        let ids: Vec<f32> = self.places.iter().map(|&place| token(place) as f32).collect();
        kernels.upload(&ids, ids.len(), 1)
    }
}

pub struct Batch<K: Kernels> {
    pub packing: Packing,
    /// Those of context first, then those of the replies' rows, in the order of the sequences.
    pub chunks: Vec<Chunk<K>>,
    pub context_chunks: usize,
}

impl Sequence {
    pub(super) fn token(&self, position: usize) -> u32 {
        self.prompt.get(position).copied().unwrap_or_else(|| self.reply[position - self.prompt.len()])
    }
}

fn shapes(sequences: &[Sequence]) -> Vec<(&[u32], usize)> {
    sequences.iter().map(|sequence| (sequence.prompt.as_slice(), sequence.reply.len())).collect()
}

impl<K: Kernels> Engine<K> {
    /// Runs of `sequences` that are small enough to go through the model together.
    pub(super) fn micro_batches(&self, sequences: &[Sequence]) -> Vec<Range<usize>> {
        runs(&shapes(sequences), usize::MAX, self.budgets.rows_per_pass)
    }

    pub(super) fn batch(&self, sequences: &[Sequence]) -> Batch<K> {
        let packing = Packing::new(&shapes(sequences));
        let reply_places = |(sequence, Sequence { prompt, reply }): (usize, &Sequence)| {
            (prompt.len() - 1..prompt.len() - 1 + reply.len()).map(move |position| Place { sequence, position })
        };
        let replies: Vec<Place> = sequences.iter().enumerate().flat_map(reply_places).collect();
        let chunk = |places| Chunk::new(&self.kernels, &packing, places);
        let mut chunks: Vec<_> = even_chunks(&packing.context, self.budgets.grain.rows).map(chunk).collect();
        let context_chunks = chunks.len();
        chunks.extend(even_chunks(&replies, self.budgets.grain.rows).map(chunk));
        Batch { packing, chunks, context_chunks }
    }
}
