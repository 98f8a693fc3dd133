//! Lays sequences out in KV slots so that what they share is stored, and computed, once.
//!
//! A reply owns the rows that predict its tokens: the prompt's last token, then all its own but the last. The rest of
//! the prompt is context. All sequences share the start that their contexts have in common (a system prompt, say),
//! and replies to one prompt share its whole context.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use thumbwheel_kernels::Row;

/// One sequence's slots: the common start, the rest of its context, and its reply.
#[derive(Clone, Debug)]
pub struct Path([Range<u32>; 3]);

impl Path {
    pub fn row(&self, position: usize) -> Row {
        let (mut left, mut slot) = (position as u32 + 1, 0);
        let spans = self.0.clone().map(|span| {
            let end = span.end.min(span.start + left);
            if end > span.start {
                (left, slot) = (left - (end - span.start), end - 1);
            }
            span.start..end
        });
        Row { position: position as u32, slot, spans }
    }

    pub fn context_rows(&self) -> usize {
        self.0[0].len() + self.0[1].len()
    }

    pub fn reply_slots(&self) -> Range<usize> {
        self.0[2].start as usize..self.0[2].end as usize
    }

    pub fn slots(&self) -> impl Iterator<Item = u32> {
        self.0.iter().cloned().flatten()
    }
}

/// A token of one of the sequences.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub sequence: usize,
    pub position: usize,
}

pub struct Packing {
    pub paths: Vec<Path>,
    /// Every context row once, each after all that it attends to.
    pub context: Vec<Place>,
    pub slots: usize,
}

fn common_length(a: &[u32], b: &[u32]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

fn context<'a>((prompt, _): &(&'a [u32], usize)) -> &'a [u32] {
    &prompt[..prompt.len() - 1]
}

/// How many context rows all of `shapes` start with. They take the first slots in a packing of any of them.
pub fn common_rows(shapes: &[(&[u32], usize)]) -> usize {
    shapes.iter().map(|shape| common_length(context(shape), context(&shapes[0]))).min().unwrap_or(0)
}

impl Packing {
    /// From each prompt, and the most tokens that its reply can have.
    pub fn new(shapes: &[(&[u32], usize)]) -> Self {
        let common = common_rows(shapes);
        let mut packing = Self { paths: Vec::new(), context: Vec::new(), slots: 0 };
        let common_slots = packing.add_context(0, 0..common);
        let mut placed = HashMap::new();
        for (sequence, (context, &(_, reply))) in shapes.iter().map(context).zip(shapes).enumerate() {
            let own = placed.entry(context).or_insert_with(|| packing.add_context(sequence, common..context.len()));
            let path = Path([common_slots.clone(), own.clone(), packing.reserve(reply)]);
            packing.paths.push(path);
        }
        packing
    }

    fn add_context(&mut self, sequence: usize, positions: Range<usize>) -> Range<u32> {
        self.context.extend(positions.clone().map(|position| Place { sequence, position }));
        self.reserve(positions.len())
    }

    fn reserve(&mut self, slots: usize) -> Range<u32> {
        self.slots += slots;
        (self.slots - slots) as u32..self.slots as u32
    }

    pub fn slot(&self, place: Place) -> usize {
        self.paths[place.sequence].row(place.position).slot as usize
    }

    /// For each slot, whether it is among the first `rows` of some sequence.
    pub fn reached(&self, rows: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut reached = vec![false; self.slots];
        for (path, rows) in self.paths.iter().zip(rows) {
            path.slots().take(rows).for_each(|slot| reached[slot as usize] = true);
        }
        reached
    }

    pub fn rows(&self, places: &[Place]) -> Vec<Row> {
        places.iter().map(|place| self.paths[place.sequence].row(place.position)).collect()
    }
}

/// Cuts `shapes` into runs that each have at most `most_sequences` and `most_slots`, or else one sequence. A common
/// start that nearly fills the slots is allowed a quarter more, or each of its replies would go alone.
pub fn runs(shapes: &[(&[u32], usize)], most_sequences: usize, most_slots: usize) -> Vec<Range<usize>> {
    let (mut runs, mut start) = (Vec::new(), 0);
    while start < shapes.len() {
        let (mut common, mut contexts, mut unshared) = (context(&shapes[start]), HashSet::new(), 0);
        let fitting = shapes[start..].iter().take(most_sequences).take_while(|shape| {
            let own = context(shape);
            common = &common[..common_length(common, own)];
            unshared += shape.1 + if contexts.insert(own) { own.len() } else { 0 };
            unshared - (contexts.len() - 1) * common.len() <= most_slots.max(common.len() + most_slots / 4)
        });
        let end = start + fitting.count().max(1);
        runs.push(std::mem::replace(&mut start, end)..end);
    }
    runs
}

/// `places` in as few pieces of at most `most` as will do, of like size.
pub fn even_chunks(places: &[Place], most: usize) -> impl Iterator<Item = &[Place]> {
    let size = places.len().div_ceil(places.len().div_ceil(most).max(1));
    // Whole register tiles.
    places.chunks(size.next_multiple_of(4).clamp(1, most))
}
