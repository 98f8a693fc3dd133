//! Time by kernel. A device is used from one thread, so that is where the totals are kept.

use std::cell::RefCell;
use std::collections::BTreeMap;

use web_time::Instant;

use crate::KernelTime;

thread_local! {
    static TOTALS: RefCell<Option<BTreeMap<String, KernelTime>>> = const { RefCell::new(None) };
}

/// What one call does.
pub struct Work {
    pub name: String,
    pub bytes: usize,
    pub multiply_adds: u64,
}

impl Work {
    /// A pass over `values` f32, read or written.
    pub fn moving(name: &str, values: usize) -> Self {
        Self { name: name.into(), bytes: 4 * values, multiply_adds: 0 }
    }

    /// `rows` by `weights` of `[outputs, inputs]`, which take `weight_bytes`.
    pub fn product(name: &str, rows: usize, [outputs, inputs]: [usize; 2], weight_bytes: usize) -> Self {
        let height = match rows {
            1 => "1 row",
            2..12 => "2-11 rows",
            _ => "12+ rows",
        };
        Self {
            name: format!("{name} {outputs}×{inputs}, {height}"),
            bytes: weight_bytes + 4 * rows * (outputs + inputs),
            multiply_adds: rows as u64 * (outputs * inputs) as u64,
        }
    }
}

pub fn start() {
    TOTALS.set(Some(BTreeMap::new()));
}

pub fn finish() -> Vec<KernelTime> {
    TOTALS.take().into_iter().flat_map(BTreeMap::into_values).collect()
}

/// Counts the time until it is dropped.
pub struct Timer(Work, Instant);

/// `work` is only called while a profile is being taken.
pub fn timer(work: impl FnOnce() -> Work) -> Option<Timer> {
    TOTALS.with_borrow(Option::is_some).then(|| Timer(work(), Instant::now()))
}

impl Drop for Timer {
    fn drop(&mut self) {
        let (work, seconds) = (&self.0, self.1.elapsed().as_secs_f64());
        TOTALS.with_borrow_mut(|totals| {
            let Some(totals) = totals else { return };
            let first = || KernelTime { name: work.name.clone(), ..Default::default() };
            let total = totals.entry(work.name.clone()).or_insert_with(first);
            total.calls += 1;
            total.seconds += seconds;
            total.bytes += work.bytes as u64;
            total.flops += 2 * work.multiply_adds;
        });
    }
}
