//! The register-tiled matrix products. Between them they read weights as stored in both directions, so nothing is
//! ever transposed or held twice.
//!
//! Each output is summed in an order that does not depend on the tile it falls in. A token therefore gets the same
//! bits whether it is decoded alone or scored in a batch, on any number of threads.
//!
//! Everything here is inlined into a function that enables the instruction set. That rules out closures, which would
//! be compiled without it, and is why the loops are indexed.
#![expect(clippy::needless_range_loop)]

mod combine;
mod matvec;
mod project;

pub use combine::{combine, combine_packed, pack};
pub use matvec::matvec;
pub use project::project;

use super::simd::{Dot, Element};
use super::view::View;

const CACHE_LINE: usize = 64;
const MOST_DEPTH: usize = 768;

/// Long rows are summed in pieces of this length, so that a tile's inputs stay in the L1 cache and integer sums cannot
/// overflow.
#[inline(always)]
pub fn depth_for(cols: usize) -> usize {
    if cols <= MOST_DEPTH { MOST_DEPTH } else { cols.div_ceil(cols.div_ceil(MOST_DEPTH)).next_multiple_of(32) }
}

/// Runs `$tile` with each height that covers `$rows`: `$full` while it fits, then the rest.
macro_rules! for_row_tiles {
    ($row:ident in $rows:expr, $full:expr, $tile:ident::<$($before:ty),*; $width:tt>($($argument:expr),*)) => {
        let mut $row = 0;
        while $row < $rows {
            let left = $rows - $row;
            // Two tiles of two rows keep more sums in flight than three rows and one.
            $row += if left >= $full && !($full == 3 && left == 4) {
                $tile::<$($before),*, { $full }, $width>($($argument),*)
            } else if $full > 4 && left >= 4 {
                $tile::<$($before),*, 4, $width>($($argument),*)
            } else if $full > 3 && left == 3 {
                $tile::<$($before),*, 3, $width>($($argument),*)
            } else if left >= 2 {
                $tile::<$($before),*, 2, $width>($($argument),*)
            } else {
                $tile::<$($before),*, 1, $width>($($argument),*)
            };
        }
    };
}
use for_row_tiles;

/// Runs `$body` for each step `$first + $offset` below `$steps`.
///
/// A Wasm load takes a constant offset for free, but LLVM rewrites the addresses in a plain loop so that each needs an
/// addition, a third of the loop in all. So `$first` is hidden from it, and `$offset` is a constant. The test between
/// steps keeps one step's loads out of the step before, where they would spill the sums from their registers.
macro_rules! for_steps {
    ($first:ident + $offset:ident in $steps:expr, $body:block) => {
        for_steps!(@each [0 1 2 3 4 5 6 7] $first $offset $steps, $body)
    };
    (@each [$($constant:literal)*] $first:ident $offset:ident $steps:expr, $body:block) => {
        let steps: usize = $steps;
        #[cfg(target_arch = "wasm32")]
        {
            let (mut left, hidden_zero) = (steps, std::hint::black_box(0));
            'steps: loop {
                let $first = steps - left;
                $(
                    let $offset: usize = $constant;
                    if left <= $offset {
                        break 'steps;
                    }
                    $body
                )*
                left = (left - [$($constant),*].len()) ^ hidden_zero;
            }
        }
        #[cfg(not(target_arch = "wasm32"))]
        for $first in 0..steps {
            let $offset: usize = 0;
            $body
        }
    };
}
use for_steps;

/// Writes the rows of `w`, one after another, as the `X` that they are multiplied as.
///
/// # Safety
/// The CPU has `V`, `w` holds `E`, and `to` has room for them all.
#[inline(always)]
pub unsafe fn widen<V: Dot, X: Element<V> + From<E>, E: Element<V>>(to: *mut u8, w: View) {
    let pairs = w.cols / (2 * V::LANES);
    for row in 0..w.rows {
        unsafe {
            let (from, to) = (w.pointer::<E>(row, 0), to.cast::<X>().add(row * w.cols));
            for_steps!(first + offset in pairs, {
                let (start, ahead) = (2 * V::LANES * first, 2 * V::LANES * offset);
                let [low, high] = E::load_two(from.add(start).add(ahead));
                to.add(start).add(ahead).cast::<V>().write_unaligned(low);
                to.add(start).add(ahead + V::LANES).cast::<V>().write_unaligned(high);
            });
            for col in 2 * V::LANES * pairs..w.cols {
                *to.add(col) = X::from(*from.add(col));
            }
        }
    }
}
