//! The loops that take an exponential of every element: softmax and the logistic function.
//!
//! All need a CPU with `V`, and are inlined into a function that enables it.

use std::f32::consts::LOG2_E;

use super::simd::{MAX_LANES, Simd};

/// Arguments stop here: e⁻⁶⁰ counts for nothing, and smaller results would breed denormals, which are slow.
const FLOOR: f32 = -60.0;

/// `eˣ` for `FLOOR ≤ x ≤ −FLOOR`, as `2ⁿ · eʳ` with a Taylor series for `|r| ≤ ln 2 / 2`.
#[inline(always)]
unsafe fn exp<V: Simd>(x: V) -> V {
    // Adding 1.5 · 2²³ rounds to an integer and leaves it in the low bits, here with the exponent's bias.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    const LN_2_PARTS: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    unsafe {
        let biased = x.mul_add(V::splat(LOG2_E), V::splat(ROUNDER));
        let n = biased.add(V::splat(-ROUNDER));
        let r = n.mul_add(V::splat(-LN_2_PARTS[1]), n.mul_add(V::splat(-LN_2_PARTS[0]), x));
        let mut series = V::splat(1.0 / 720.0);
        for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
            series = series.mul_add(r, V::splat(coefficient));
        }
        series.mul(biased.shift_into_exponent())
    }
}

/// Runs `$body` on each vector of `$values`, with a short last one filled up by `$padding`.
macro_rules! for_vectors {
    ($pointer:ident in $values:expr, $padding:expr, $body:block) => {
        let mut chunks = $values.chunks_exact_mut(V::LANES);
        for chunk in &mut chunks {
            let $pointer = chunk.as_mut_ptr();
            $body
        }
        let rest = chunks.into_remainder();
        if !rest.is_empty() {
            let mut padded = [$padding; MAX_LANES];
            padded[..rest.len()].copy_from_slice(rest);
            let $pointer = padded.as_mut_ptr();
            $body
            rest.copy_from_slice(&padded[..rest.len()]);
        }
    };
}

/// What [`softmax_terms`] found, with `z = scale · x − shift` for each value `x`.
pub struct Terms {
    pub shift: f32,
    /// `Σ eᶻ`.
    pub sum: f32,
    /// `Σ z·eᶻ`.
    pub weighted: f32,
}

/// Replaces each value with `eᶻ`. The shift is the largest scaled value, or `least_shift` if that is larger.
#[inline(always)]
pub unsafe fn softmax_terms<V: Simd>(values: &mut [f32], scale: f32, least_shift: f32) -> Terms {
    unsafe {
        let mut most = V::splat(f32::MIN);
        for_vectors!(at in values, f32::MIN, {
            let scaled = V::load(at).mul(V::splat(scale));
            scaled.store(at);
            most = most.at_least(scaled);
        });
        let mut lanes = [f32::MIN; MAX_LANES];
        most.store(lanes.as_mut_ptr());
        let shift = lanes.into_iter().fold(least_shift, f32::max);

        let (mut sum, mut weighted) = (V::splat(0.0), V::splat(0.0));
        for_vectors!(at in values, f32::MIN, {
            let z = V::load(at).add(V::splat(-shift)).at_least(V::splat(FLOOR));
            let term = exp(z);
            term.store(at);
            sum = sum.add(term);
            weighted = term.mul_add(z, weighted);
        });
        let [sum, weighted, ..] = V::sums([sum, weighted, sum, weighted]);
        Terms { shift, sum, weighted }
    }
}

/// Replaces each value with `1 / (1 + e⁻ˣ)`.
#[inline(always)]
pub unsafe fn logistic<V: Simd>(values: &mut [f32]) {
    unsafe {
        let (one, floor) = (V::splat(1.0), V::splat(FLOOR));
        for_vectors!(at in values, 0.0, {
            let negated = V::load(at).at_least(floor).mul(V::splat(-1.0)).at_least(floor);
            one.div(one.add(exp(negated))).store(at);
        });
    }
}
