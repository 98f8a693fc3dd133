//! `x · wᵀ`: every sum is a vector of lanes, added up at the end.

use std::ops::Range;

use super::{CACHE_LINE, depth_for, for_row_tiles, for_steps};
use crate::cpu::simd::{Dot, Element, prefetch};
use crate::cpu::view::{View, ViewMut};

/// Weights that are reused across rows of the input should stay in the L1 cache.
const BLOCK_BYTES: usize = 16 << 10;

/// `out += x · wᵀ`, in tiles of `M` rows of `x` by `N` rows of `w`.
///
/// # Safety
/// The CPU has `V`, the shapes agree, `x` holds `X`, and `w` holds `E`.
#[inline(always)]
pub unsafe fn project<V: Dot, X: Element<V>, E: Element<V>, const M: usize, const N: usize>(
    mut out: ViewMut,
    x: View,
    w: View,
) {
    // Wide weights are a panel in the L2 cache, and it is the inputs that stay in L1.
    let narrow = size_of::<E>() < size_of::<X>();
    let block = if narrow { (BLOCK_BYTES / (w.cols * size_of::<E>()) / N).max(1) * N } else { 32 * N };
    for first in (0..w.rows).step_by(block) {
        let outputs = first..w.rows.min(first + block);
        let (mut out, w) = (out.reborrow().cols(outputs.clone()), w.rows(outputs));
        unsafe {
            for_row_tiles!(row in x.rows, M, rows::<V, X, E; N>(&mut out, x, w, row));
        }
    }
}

#[inline(always)]
unsafe fn rows<V: Dot, X: Element<V>, E: Element<V>, const M: usize, const N: usize>(
    out: &mut ViewMut,
    x: View,
    w: View,
    row: usize,
) -> usize {
    let (whole, depth) = (w.rows - w.rows % N, depth_for(x.cols));
    let mut start = 0;
    while start < x.cols {
        let end = x.cols.min(start + depth);
        unsafe {
            for output in 0..whole / N {
                tile::<V, X, E, M, N>(out, x, w, row, output * N, start..end);
            }
            for output in whole..w.rows {
                tile::<V, X, E, M, 1>(out, x, w, row, output, start..end);
            }
        }
        start = end;
    }
    M
}

#[inline(always)]
unsafe fn tile<V: Dot, X: Element<V>, E: Element<V>, const M: usize, const N: usize>(
    out: &mut ViewMut,
    x: View,
    w: View,
    row: usize,
    output: usize,
    cols: Range<usize>,
) {
    unsafe {
        let (inputs, weights) = (x.pointer::<X>(row, 0), w.pointer::<E>(output, 0));
        let mut lanes = [[V::zero(); N]; M];
        for_steps!(first + offset in cols.len() / V::LANES, {
            let (col, ahead) = (cols.start + first * V::LANES, offset * V::LANES);
            if size_of::<E>() < size_of::<X>() {
                // Two tiles on, as fast as this one is read: hardware does not see a stream in interleaved rows.
                for line in (0..N * V::LANES).step_by(CACHE_LINE / size_of::<E>()) {
                    prefetch(weights.wrapping_add(N * (2 * w.row_stride + col) + line));
                }
            }
            let mut loaded = [V::zero(); N];
            for n in 0..N {
                loaded[n] = E::load(weights.add(n * w.row_stride + col).add(ahead));
            }
            for m in 0..M {
                let input = X::load(inputs.add(m * x.row_stride + col).add(ahead));
                for n in 0..N {
                    lanes[m][n] = input.mul_add(loaded[n], lanes[m][n]);
                }
            }
        });
        for first in (0..M * N).step_by(4) {
            let mut four = [V::zero(); 4];
            for cell in first..(M * N).min(first + 4) {
                four[cell - first] = lanes[cell / N][cell % N];
            }
            let sums = V::sums(four);
            for cell in first..(M * N).min(first + 4) {
                *out.pointer(row + cell / N, output + cell % N) += sums[cell - first];
            }
        }
        for col in cols.end - cols.len() % V::LANES..cols.end {
            for cell in 0..M * N {
                let (m, n) = (cell / N, cell % N);
                let (input, weight) = (*inputs.add(m * x.row_stride + col), *weights.add(n * w.row_stride + col));
                *out.pointer(row + m, output + n) += input.into() * weight.into();
            }
        }
    }
}
