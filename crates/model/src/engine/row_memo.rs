//! Rows that stay on the device, each filed under the tokens up to its own.
//!
//! A row depends on those tokens alone. So sequences that start alike find the same rows, stored once, and nobody has
//! to say where a system prompt ends.

use std::cell::RefCell;

use lru::LruCache;
use thumbwheel_kernels::Kernels;

use super::packing::Packing;

/// Storage comes in slabs that double within these bounds, so growing copies nothing.
const SLAB_ROWS: (usize, usize) = (128, 8192);
/// Left for other work beside a conversation that is longer than the memo's bound.
const SPARE_ROWS: usize = 64;

/// The id of the row before, or 0, and the row's own token.
type Key = (u64, u32);

#[derive(Clone, Copy)]
struct Address {
    slab: usize,
    row: u32,
}

#[derive(Clone, Copy)]
struct Entry {
    id: u64,
    address: Address,
    /// The call of [`RowMemo::keep`] during or after which it was last used.
    used: u64,
}

struct Store<K: Kernels> {
    /// A row is always fresher than those after it, so a sequence is forgotten from its end.
    entries: LruCache<Key, Entry>,
    /// Each has a tensor for each layer.
    slabs: Vec<Vec<K::Tensor>>,
    free: Vec<Address>,
    last_id: u64,
    calls: u64,
}

/// Some first tokens of each of a packing's sequences.
#[derive(Clone, Copy)]
pub struct Starts<'a> {
    pub packing: &'a Packing,
    pub tokens: &'a [&'a [u32]],
}

pub struct RowMemo<K: Kernels> {
    layers: usize,
    width: usize,
    most_rows: usize,
    store: RefCell<Store<K>>,
}

/// For each slab: rows of it, and the slots that they are copied to or from.
#[derive(Default)]
struct Moves(Vec<(Vec<u32>, Vec<u32>)>);

impl Moves {
    fn add(&mut self, Address { slab, row }: Address, slot: u32) {
        self.0.resize_with(self.0.len().max(slab + 1), Default::default);
        self.0[slab].0.push(row);
        self.0[slab].1.push(slot);
    }

    fn each(&self) -> impl Iterator<Item = (usize, &(Vec<u32>, Vec<u32>))> {
        self.0.iter().enumerate().filter(|(_, (rows, _))| !rows.is_empty())
    }
}

impl<K: Kernels> Store<K> {
    fn new() -> Self {
        Self { entries: LruCache::unbounded(), slabs: Vec::new(), free: Vec::new(), last_id: 0, calls: 0 }
    }

    fn rows(&self) -> usize {
        self.entries.len() + self.free.len()
    }

    /// The entries of as many of the first `tokens` as are held, which count as used.
    fn visit(&mut self, tokens: &[u32]) -> Vec<Entry> {
        let (mut keys, mut found) = (Vec::new(), Vec::<Entry>::new());
        for &token in tokens {
            let key = (found.last().map_or(0, |before| before.id), token);
            let Some(&entry) = self.entries.peek(&key) else { break };
            keys.push(key);
            found.push(entry);
        }
        for key in keys.iter().rev() {
            self.entries.get_mut(key).expect("it was just found").used = self.calls;
        }
        found
    }
}

impl<K: Kernels> RowMemo<K> {
    /// A row has `width` values in each of `layers`.
    pub fn new(layers: usize, width: usize, most_rows: usize) -> Self {
        Self { layers, width, most_rows, store: RefCell::new(Store::new()) }
    }

    pub fn bytes(&self) -> usize {
        self.store.borrow().rows() * self.layers * self.width * 4
    }

    pub fn clear(&self) {
        self.store.replace(Store::new());
    }

    pub fn holds(&self, tokens: &[u32]) -> bool {
        self.store.borrow_mut().visit(tokens).len() == tokens.len()
    }

    /// Copies what is held of `starts` to its slots of `targets`, the first layers, and says which slots those are.
    pub fn restore(&self, kernels: &K, starts: Starts, targets: &mut [K::Tensor]) -> Vec<bool> {
        let mut store = self.store.borrow_mut();
        let (mut restored, mut moves) = (vec![false; starts.packing.slots], Moves::default());
        for (tokens, path) in starts.tokens.iter().zip(&starts.packing.paths) {
            for (entry, slot) in store.visit(tokens).into_iter().zip(path.slots()) {
                if !std::mem::replace(&mut restored[slot as usize], true) {
                    moves.add(entry.address, slot);
                }
            }
        }
        for (slab, (rows, slots)) in moves.each() {
            for (source, target) in store.slabs[slab].iter().zip(&mut *targets) {
                kernels.scatter(&kernels.gather(source, rows), target, slots);
            }
        }
        restored
    }

    /// Keeps the rows of `starts` from their slots of `sources`, as far as those are `filled` and there is room. The
    /// longest unused rows make way, except those of `conversation`, which is given room however long it is.
    pub fn keep(
        &self,
        kernels: &K,
        starts: Starts,
        sources: &[K::Tensor],
        filled: impl Fn(usize) -> bool,
        conversation: &[u32],
    ) {
        let most_rows = match conversation.len() {
            0 => self.most_rows,
            rows => self.most_rows.max((rows + SPARE_ROWS).next_multiple_of(SLAB_ROWS.0)),
        };
        let (store, mut moves) = (&mut *self.store.borrow_mut(), Moves::default());
        store.calls += 1;
        store.visit(conversation);
        for (tokens, path) in starts.tokens.iter().zip(&starts.packing.paths) {
            let held = store.visit(tokens);
            let mut before = held.last().map_or(0, |entry| entry.id);
            let missing = tokens.iter().zip(path.slots()).skip(held.len());
            for (&token, slot) in missing.take_while(|&(_, slot)| filled(slot as usize)) {
                let Some(address) = self.vacancy(kernels, store, most_rows) else { break };
                store.last_id += 1;
                store.entries.put((before, token), Entry { id: store.last_id, address, used: store.calls });
                before = store.last_id;
                moves.add(address, slot);
            }
            store.visit(tokens);
        }
        for (slab, (rows, slots)) in moves.each() {
            for (source, target) in sources.iter().zip(&mut store.slabs[slab]) {
                kernels.scatter(&kernels.gather(source, slots), target, rows);
            }
        }
    }

    fn vacancy(&self, kernels: &K, store: &mut Store<K>, most_rows: usize) -> Option<Address> {
        if store.free.is_empty() && store.rows() < most_rows {
            let rows = store.rows().clamp(SLAB_ROWS.0, SLAB_ROWS.1).min(most_rows - store.rows());
            store.free.extend((0..rows as u32).rev().map(|row| Address { slab: store.slabs.len(), row }));
            store.slabs.push((0..self.layers).map(|_| kernels.zeros(rows, self.width)).collect());
        }
        store.free.pop().or_else(|| {
            store.entries.peek_lru().filter(|(_, oldest)| oldest.used < store.calls)?;
            store.entries.pop_lru().map(|(_, oldest)| oldest.address)
        })
    }
}
