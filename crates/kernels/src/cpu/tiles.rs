//! The two register-tiled matrix products. Between them they read weights as published in both directions, so
//! nothing is ever transposed or held twice.
//!
//! Each output is summed in an order that does not depend on the tile it falls in. A token therefore gets the same
//! bits whether it is decoded alone or scored in a batch, on any number of threads.
//!
//! Everything here is inlined into a function that enables the instruction set. That rules out closures, which would
//! be compiled without it, and is why the loops are indexed.
#![expect(clippy::needless_range_loop)]

use super::simd::{Element, Simd, prefetch};
use super::view::{View, ViewMut};

/// Weights that are reused across rows of the input should stay in the L1 cache.
const BLOCK_BYTES: usize = 16 << 10;
const CACHE_LINE: usize = 64;
const COMBINE_DEPTH: usize = 32;

/// Runs `$tile` with `$M` set to each height that covers `$rows`: `$full` while it fits, then the rest.
macro_rules! for_row_tiles {
    ($row:ident in $rows:expr, $full:expr, $tile:ident::<$($before:ty),*; $width:tt>($($argument:expr),*)) => {
        let mut $row = 0;
        while $row < $rows {
            let left = $rows - $row;
            $row += if left >= $full {
                $tile::<$($before),*, { $full }, $width>($($argument),*)
            } else if left >= 4 {
                $tile::<$($before),*, 4, $width>($($argument),*)
            } else if left >= 2 {
                $tile::<$($before),*, 2, $width>($($argument),*)
            } else {
                $tile::<$($before),*, 1, $width>($($argument),*)
            };
        }
    };
}

/// `out += x · wᵀ`, in tiles of `M` rows of `x` by `N` rows of `w`.
///
/// # Safety
/// The CPU has `V`, the shapes agree, `x` is f32, `w` holds `E`, and neither is transposed.
#[inline(always)]
pub unsafe fn project<V: Simd, E: Element, const M: usize, const N: usize>(mut out: ViewMut, x: View, w: View) {
    unsafe {
        // One row is bound by memory. With no prefetch instruction, eight streams of weights keep more reads in flight.
        if x.rows == 1 && !cfg!(target_arch = "x86_64") {
            project_rows::<V, E, 1, 8>(&mut out, x, w, 0);
            return;
        }
        let block = (BLOCK_BYTES / (w.cols * size_of::<E>()) / N).max(1) * N;
        for first in (0..w.rows).step_by(block) {
            let outputs = first..w.rows.min(first + block);
            let (mut out, w) = (out.reborrow().cols(outputs.clone()), w.rows(outputs));
            for_row_tiles!(row in x.rows, M, project_rows::<V, E; N>(&mut out, x, w, row));
        }
    }
}

#[inline(always)]
unsafe fn project_rows<V: Simd, E: Element, const M: usize, const N: usize>(
    out: &mut ViewMut,
    x: View,
    w: View,
    row: usize,
) -> usize {
    let whole = w.rows - w.rows % N;
    unsafe {
        for output in (0..whole).step_by(N) {
            project_tile::<V, E, M, N>(out, x, w, row, output);
        }
        for output in whole..w.rows {
            project_tile::<V, E, M, 1>(out, x, w, row, output);
        }
    }
    M
}

#[inline(always)]
unsafe fn project_tile<V: Simd, E: Element, const M: usize, const N: usize>(
    out: &mut ViewMut,
    x: View,
    w: View,
    row: usize,
    output: usize,
) {
    unsafe {
        let (inputs, weights) = (x.pointer::<f32>(row, 0), w.pointer::<E>(output, 0));
        let whole = x.cols - x.cols % V::LANES;
        let zero = V::splat(0.0);
        let mut lanes = [[zero; N]; M];
        let mut col = 0;
        while col < whole {
            // The tile after next, as fast as this one is read: hardware does not see a stream in interleaved rows.
            for ahead in (0..N * V::LANES).step_by(CACHE_LINE / size_of::<E>()) {
                prefetch(weights.wrapping_add(N * (2 * w.row_stride + col) + ahead));
            }
            let mut loaded = [zero; N];
            for n in 0..N {
                loaded[n] = E::load(weights.add(n * w.row_stride + col));
            }
            for m in 0..M {
                let input = V::load(inputs.add(m * x.row_stride + col));
                for n in 0..N {
                    lanes[m][n] = input.mul_add(loaded[n], lanes[m][n]);
                }
            }
            col += V::LANES;
        }
        for first in (0..M * N).step_by(4) {
            let mut four = [zero; 4];
            for cell in first..(M * N).min(first + 4) {
                four[cell - first] = lanes[cell / N][cell % N];
            }
            let sums = V::sums(four);
            for cell in first..(M * N).min(first + 4) {
                *out.pointer(row + cell / N, output + cell % N) += sums[cell - first];
            }
        }
        for col in whole..x.cols {
            for cell in 0..M * N {
                let (m, n) = (cell / N, cell % N);
                *out.pointer(row + m, output + n) +=
                    *inputs.add(m * x.row_stride + col) * (*weights.add(n * w.row_stride + col)).value();
            }
        }
    }
}

/// `out += factors · w`, in tiles of `M` rows by `N` vectors.
///
/// # Safety
/// The CPU has `V`, the shapes agree, `factors` is f32, `w` holds `E`, and `w` is not transposed.
#[inline(always)]
pub unsafe fn combine<V: Simd, E: Element, const M: usize, const N: usize>(mut out: ViewMut, factors: View, w: View) {
    let tile = N * V::LANES;
    let panel = (BLOCK_BYTES / (COMBINE_DEPTH * size_of::<E>()) / tile).max(1) * tile;
    for first in (0..w.rows).step_by(COMBINE_DEPTH) {
        let depth = first..w.rows.min(first + COMBINE_DEPTH);
        let (factors, w) = (factors.cols(depth.clone()), w.rows(depth));
        for first in (0..w.cols).step_by(panel) {
            let cols = first..w.cols.min(first + panel);
            let (mut out, w) = (out.reborrow().cols(cols.clone()), w.cols(cols));
            unsafe {
                for_row_tiles!(row in factors.rows, M, combine_rows::<V, E; N>(&mut out, factors, w, row));
            }
        }
    }
}

#[inline(always)]
unsafe fn combine_rows<V: Simd, E: Element, const M: usize, const N: usize>(
    out: &mut ViewMut,
    factors: View,
    w: View,
    row: usize,
) -> usize {
    let mut col = 0;
    unsafe {
        while col + N * V::LANES <= w.cols {
            combine_tile::<V, E, M, N>(out, factors, w, row, col);
            col += N * V::LANES;
        }
        while col + V::LANES <= w.cols {
            combine_tile::<V, E, M, 1>(out, factors, w, row, col);
            col += V::LANES;
        }
        for col in col..w.cols {
            for row in row..row + M {
                for step in 0..w.rows {
                    *out.pointer(row, col) += *factors.pointer::<f32>(row, step) * (*w.pointer::<E>(step, col)).value();
                }
            }
        }
    }
    M
}

#[inline(always)]
unsafe fn combine_tile<V: Simd, E: Element, const M: usize, const N: usize>(
    out: &mut ViewMut,
    factors: View,
    w: View,
    row: usize,
    col: usize,
) {
    unsafe {
        let zero = V::splat(0.0);
        let mut sums = [[zero; N]; M];
        for m in 0..M {
            for n in 0..N {
                sums[m][n] = V::load(out.pointer(row + m, col + n * V::LANES));
            }
        }
        let (mut factor, mut weights) = (factors.pointer::<f32>(row, 0), w.pointer::<E>(0, col));
        for _ in 0..w.rows {
            let mut loaded = [zero; N];
            for n in 0..N {
                loaded[n] = E::load(weights.add(n * V::LANES));
            }
            for m in 0..M {
                let factor = V::splat(*factor.add(m * factors.row_stride));
                for n in 0..N {
                    sums[m][n] = factor.mul_add(loaded[n], sums[m][n]);
                }
            }
            (factor, weights) = (factor.wrapping_add(factors.col_stride), weights.wrapping_add(w.row_stride));
        }
        for m in 0..M {
            for n in 0..N {
                sums[m][n].store(out.pointer(row + m, col + n * V::LANES));
            }
        }
    }
}
