//! Shares an output out among threads. Wasm has one, so that any static host can serve it.

use std::ops::Range;

use super::view::ViewMut;

/// Below this many multiply-adds, waking another thread costs more than it saves.
const LEAST_WORK: usize = 1 << 16;

#[derive(Clone, Copy)]
pub enum Split {
    /// Into runs of rows, each but the last a multiple of this.
    Rows(usize),
    Cols(usize),
}

#[cfg(not(target_arch = "wasm32"))]
use rayon::{current_num_threads, join};

#[cfg(target_arch = "wasm32")]
fn current_num_threads() -> usize {
    1
}

#[cfg(target_arch = "wasm32")]
fn join(first: impl FnOnce(), second: impl FnOnce()) {
    first();
    second();
}

/// Calls `task` on parts of `out`, with the rows or columns that each part covers. `work` is about the number of
/// multiply-adds in all.
pub fn share(out: ViewMut, split: Split, work: usize, task: &(dyn Fn(ViewMut, Range<usize>) + Sync)) {
    halve(out, 0, split, current_num_threads().min(work / LEAST_WORK), task);
}

fn halve(out: ViewMut, start: usize, split: Split, parts: usize, task: &(dyn Fn(ViewMut, Range<usize>) + Sync)) {
    let (length, unit) = match split {
        Split::Rows(unit) => (out.rows, unit),
        Split::Cols(unit) => (out.cols, unit),
    };
    let units = length.div_ceil(unit);
    let parts = parts.min(units);
    if parts <= 1 {
        return task(out, start..start + length);
    }
    let at = units * (parts / 2) / parts * unit;
    let (first, second) = match split {
        Split::Rows(_) => out.split_rows(at),
        Split::Cols(_) => out.split_cols(at),
    };
    join(|| halve(first, start, split, parts / 2, task), || halve(second, start + at, split, parts - parts / 2, task));
}

/// Calls `task` on each of `items`, side by side.
pub fn each<T: Send>(items: &mut [T], task: &(dyn Fn(&mut T) + Sync)) {
    if items.len() < 2 || current_num_threads() == 1 {
        return items.iter_mut().for_each(task);
    }
    let (first, second) = items.split_at_mut(items.len() / 2);
    join(|| each(first, task), || each(second, task));
}
