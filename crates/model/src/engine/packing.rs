//! Lays sequences out in KV slots so that what they share is stored, and computed, once.
//!
//! A reply owns the rows that predict its tokens: the prompt's last token, then all its own but the last. The rest of
//! the prompt is context. All sequences share the start that their contexts have in common (a system prompt, say),
//! and replies to one prompt share its whole context. The first sequence's slots are its positions.

use std::collections::HashMap;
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

    /// The same path for a reply that ended after `tokens`.
    pub fn ended_after(&self, tokens: usize) -> Self {
        let [common, context, reply] = self.0.clone();
        Self([common, context, reply.start..reply.start + tokens as u32])
    }

    pub fn reply_slots(&self) -> Range<usize> {
        self.0[2].start as usize..self.0[2].end as usize
    }

    pub fn slots(&self) -> Vec<u32> {
        self.0.iter().cloned().flatten().collect()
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

pub fn common_length(a: &[u32], b: &[u32]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

impl Packing {
    /// From each prompt, and the most tokens that its reply can have.
    pub fn new(shapes: &[(&[u32], usize)]) -> Self {
        let contexts: Vec<&[u32]> = shapes.iter().map(|(prompt, _)| &prompt[..prompt.len() - 1]).collect();
        let common = contexts.iter().map(|context| common_length(context, contexts[0])).min().unwrap_or(0);
        let mut packing = Self { paths: Vec::new(), context: Vec::new(), slots: 0 };
        let common_slots = packing.add_context(0, 0..common);
        let mut placed = HashMap::new();
        for (sequence, (context, &(_, reply))) in contexts.into_iter().zip(shapes).enumerate() {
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

    pub fn rows(&self, places: &[Place]) -> Vec<Row> {
        places.iter().map(|place| self.paths[place.sequence].row(place.position)).collect()
    }
}

/// Cuts `shapes` into runs that each have at most `most_sequences` and `most_slots`, or else one sequence.
pub fn runs(shapes: &[(&[u32], usize)], most_sequences: usize, most_slots: usize) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    let mut waiting = Vec::from_iter(Some(0..shapes.len()).filter(|all| !all.is_empty()));
    while let Some(run) = waiting.pop() {
        if run.len() == 1 || (run.len() <= most_sequences && Packing::new(&shapes[run.clone()]).slots <= most_slots) {
            runs.push(run);
        } else {
            let middle = run.start + run.len() / 2;
            waiting.extend([middle..run.end, run.start..middle]);
        }
    }
    runs
}

/// `places` in as few pieces of at most `most` as will do, of like size.
pub fn even_chunks(places: &[Place], most: usize) -> impl Iterator<Item = &[Place]> {
    let size = places.len().div_ceil(places.len().div_ceil(most).max(1));
    // Whole register tiles.
    places.chunks(size.next_multiple_of(4).clamp(1, most))
}
