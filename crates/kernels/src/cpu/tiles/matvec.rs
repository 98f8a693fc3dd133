//! `x · wᵀ` for one row of `x`, which is bound by reading the weights. It sums as [`super::project`] does.

use super::{depth_for, for_steps};
use crate::cpu::simd::{Dot, Element, prefetch};
use crate::cpu::view::{View, ViewMut};

const PREFETCH_BYTES: usize = 1024;

/// Reads `N` distant runs of rows at once. Hardware follows one stream in each page, and several streams keep more
/// reads in flight than one; neighbouring rows would share a page and hide each other.
///
/// # Safety
/// As for [`super::project`].
#[inline(always)]
pub unsafe fn matvec<V: Dot, X: Element<V>, E: Element<V>, const N: usize>(out: ViewMut, x: View, w: View) {
    let (mut done, depth) = (0, depth_for(x.cols));
    unsafe {
        while w.rows - done >= N {
            // Odd, so that the streams do not all fall on the same sets of the cache.
            let run = ((w.rows - done) / N - 1) | 1;
            for output in done..done + run {
                rows::<V, X, E, N>(&out, x, w, output, run, depth);
            }
            done += N * run;
        }
        for output in done..w.rows {
            rows::<V, X, E, 1>(&out, x, w, output, 0, depth);
        }
    }
}

#[inline(always)]
unsafe fn rows<V: Dot, X: Element<V>, E: Element<V>, const N: usize>(
    out: &ViewMut,
    x: View,
    w: View,
    output: usize,
    apart: usize,
    depth: usize,
) {
    let mut start = 0;
    while start < x.cols {
        let end = x.cols.min(start + depth);
        unsafe { tile::<V, X, E, N>(out, x.cols(start..end), w.cols(start..end), output, apart) };
        start = end;
    }
}

#[inline(always)]
unsafe fn tile<V: Dot, X: Element<V>, E: Element<V>, const N: usize>(
    out: &ViewMut,
    x: View,
    w: View,
    output: usize,
    apart: usize,
) {
    unsafe {
        let (inputs, weights, stride) = (x.pointer::<X>(0, 0), w.pointer::<E>(output, 0), apart * w.row_stride);
        let (vectors, mut lanes) = (x.cols / V::LANES, [V::zero(); N]);
        for_steps!(first + offset in vectors / 2, {
            let (col, ahead) = (2 * V::LANES * first, 2 * V::LANES * offset);
            let [first_input, second_input] = X::load_two(inputs.add(col).add(ahead));
            for n in 0..N {
                let from = weights.add(n * stride + col).add(ahead);
                prefetch(from.wrapping_byte_add(PREFETCH_BYTES));
                let [low, high] = E::load_two(from);
                lanes[n] = second_input.mul_add(high, first_input.mul_add(low, lanes[n]));
            }
        });
        if vectors % 2 == 1 {
            let col = (vectors - 1) * V::LANES;
            for n in 0..N {
                lanes[n] = X::load(inputs.add(col)).mul_add(E::load(weights.add(n * stride + col)), lanes[n]);
            }
        }
        for first in (0..N).step_by(4) {
            let mut four = [V::zero(); 4];
            for place in 0..4 {
                four[place] = lanes[(first + place).min(N - 1)];
            }
            let sums = V::sums(four);
            for n in first..N.min(first + 4) {
                *out.pointer(0, output + n * apart) += sums[n - first];
            }
        }
        for col in vectors * V::LANES..x.cols {
            for n in 0..N {
                *out.pointer(0, output + n * apart) +=
                    (*inputs.add(col)).into() * (*weights.add(n * stride + col)).into();
            }
        }
    }
}
