//! `factors · w`: every lane is an output of its own.

use super::{for_row_tiles, for_steps};
use crate::cpu::simd::{Element, Simd};
use crate::cpu::view::{View, ViewMut};

/// A strip of `w` this deep and one tile wide stays in the L1 cache while every row of `factors` passes over it.
const DEPTH: usize = 64;

/// `out += factors · w`, in tiles of `M` rows by `N` vectors.
///
/// # Safety
/// The CPU has `V`, the shapes agree, and both are f32.
#[inline(always)]
pub unsafe fn combine<V: Simd, const M: usize, const N: usize>(mut out: ViewMut, factors: View, w: View) {
    for first in (0..w.rows).step_by(DEPTH) {
        let depth = first..w.rows.min(first + DEPTH);
        let (factors, w) = (factors.cols(depth.clone()), w.rows(depth));
        let mut col = 0;
        unsafe {
            while col + N * V::LANES <= w.cols {
                let strip = (w.pointer(0, col), w.row_stride);
                for_row_tiles!(row in factors.rows, M, tile::<V; N>(&mut out, factors, strip, row, col));
                col += N * V::LANES;
            }
            while col + V::LANES <= w.cols {
                let strip = (w.pointer(0, col), w.row_stride);
                for_row_tiles!(row in factors.rows, M, tile::<V; 1>(&mut out, factors, strip, row, col));
                col += V::LANES;
            }
            for col in col..w.cols {
                for row in 0..factors.rows {
                    for step in 0..w.rows {
                        *out.pointer(row, col) += *factors.pointer::<f32>(row, step) * *w.pointer::<f32>(step, col);
                    }
                }
            }
        }
    }
}

/// Widens `w` into strips of `N` vectors, each strip whole before the next, which is the order that tiles read it in.
///
/// # Safety
/// The CPU has `V`, `w` holds `E` in a whole number of strips, and `to` has room for it.
#[inline(always)]
pub unsafe fn pack<V: Simd, E: Element<V>, const N: usize>(to: *mut f32, w: View) {
    let width = N * V::LANES;
    for row in 0..w.rows {
        for_steps!(first + offset in w.cols / width, {
            unsafe {
                let from = w.pointer::<E>(row, first * width).add(offset * width);
                let to = to.add(((first + offset) * w.rows + row) * width);
                for n in 0..N {
                    E::load(from.add(n * V::LANES)).store(to.add(n * V::LANES));
                }
            }
        });
    }
}

/// [`combine`] with what [`pack`] made, and the same bits.
///
/// # Safety
/// The CPU has `V`, `factors` is f32, and `packed` was made of weights whose shape agrees.
#[inline(always)]
pub unsafe fn combine_packed<V: Simd, const M: usize, const N: usize>(
    mut out: ViewMut,
    factors: View,
    packed: *const f32,
) {
    unsafe {
        for_row_tiles!(row in factors.rows, M, packed_rows::<V; N>(&mut out, factors, packed, row));
    }
}

#[inline(always)]
unsafe fn packed_rows<V: Simd, const M: usize, const N: usize>(
    out: &mut ViewMut,
    factors: View,
    packed: *const f32,
    row: usize,
) -> usize {
    let width = N * V::LANES;
    for strip in 0..out.cols / width {
        unsafe { tile::<V, M, N>(out, factors, (packed.add(strip * width * factors.cols), width), row, strip * width) };
    }
    M
}

#[inline(always)]
unsafe fn tile<V: Simd, const M: usize, const N: usize>(
    out: &mut ViewMut,
    factors: View,
    (weights, stride): (*const f32, usize),
    row: usize,
    col: usize,
) -> usize {
    unsafe {
        let mut sums = [[V::zero(); N]; M];
        for m in 0..M {
            for n in 0..N {
                sums[m][n] = V::load(out.pointer(row + m, col).add(n * V::LANES));
            }
        }
        let own_factors = factors.pointer::<f32>(row, 0);
        for_steps!(first + offset in factors.cols, {
            let mut loaded = [V::zero(); N];
            for n in 0..N {
                loaded[n] = V::load(weights.add(first * stride).add(offset * stride).add(n * V::LANES));
            }
            for m in 0..M {
                let factor = V::splat(*own_factors.add(m * factors.row_stride + first).add(offset));
                for n in 0..N {
                    sums[m][n] = factor.mul_add(loaded[n], sums[m][n]);
                }
            }
        });
        for m in 0..M {
            for n in 0..N {
                sums[m][n].store(out.pointer(row + m, col).add(n * V::LANES));
            }
        }
    }
    M
}
