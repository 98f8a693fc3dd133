//! Results for whole sequences, kept on the host for as long as a budget of bytes allows.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use lru::LruCache;

use crate::Sequence;

/// A sequence, and the one setting that the value depends on besides.
type Key = (Sequence, u32);

pub struct Memo {
    entries: RefCell<LruCache<Key, Rc<[f32]>>>,
    bytes: Cell<usize>,
    budget: usize,
}

fn bytes((sequence, _): &Key, values: &[f32]) -> usize {
    4 * (sequence.prompt.len() + sequence.reply.len() + values.len())
}

impl Memo {
    pub fn new(budget: usize) -> Self {
        Self { entries: RefCell::new(LruCache::unbounded()), bytes: Cell::new(0), budget }
    }

    pub fn get(&self, sequence: &Sequence, setting: u32) -> Option<Rc<[f32]>> {
        self.entries.borrow_mut().get(&(sequence.clone(), setting)).cloned()
    }

    pub fn put(&self, sequence: &Sequence, setting: u32, values: Rc<[f32]>) {
        let (mut entries, key) = (self.entries.borrow_mut(), (sequence.clone(), setting));
        let mut total = self.bytes.get() + bytes(&key, &values);
        if let Some((key, replaced)) = entries.push(key, values) {
            total -= bytes(&key, &replaced);
        }
        while total > self.budget
            && let Some((key, oldest)) = entries.pop_lru()
        {
            total -= bytes(&key, &oldest);
        }
        self.bytes.set(total);
    }

    /// A value for each of `sequences`. Those that are missing come from one call of `compute`, and are kept.
    pub async fn get_all(
        &self,
        sequences: &[Sequence],
        setting: u32,
        compute: impl AsyncFnOnce(&[Sequence]) -> crate::Result<Vec<Rc<[f32]>>>,
    ) -> crate::Result<Vec<Rc<[f32]>>> {
        let known: Vec<_> = sequences.iter().map(|sequence| self.get(sequence, setting)).collect();
        let missing = sequences.iter().zip(&known).filter(|(_, known)| known.is_none());
        let missing: Vec<Sequence> = missing.map(|(sequence, _)| sequence.clone()).collect();
        let computed = compute(&missing).await?;
        missing.iter().zip(&computed).for_each(|(sequence, values)| self.put(sequence, setting, values.clone()));
        let mut computed = computed.into_iter();
        Ok(known.into_iter().filter_map(|known| known.or_else(|| computed.next())).collect())
    }
}
