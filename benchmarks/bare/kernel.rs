//! A yardstick for the engine: products over packed weights in Wasm SIMD, with no model around them.
//!
//! Every size is a constant, nothing is checked, and sums are left in their lanes. `npm run bench` builds it with plain
//! `rustc`, with and without relaxed SIMD.

use std::arch::wasm32::*;
use std::hint::black_box;

const INPUTS: usize = 576;
const OUTPUTS: usize = 1536;
const ROWS: usize = 64;
/// Distant runs of weights, read at once so that the hardware prefetches each.
const STREAMS: usize = 6;

static mut WEIGHTS: &[v128] = &[];
static mut X: *const v128 = std::ptr::null();

/// Fills `bytes` with numbers that are ordinary whether read as bf16, f32 or int8.
fn noise(bytes: usize) -> &'static [v128] {
    let mut state = 1_u32;
    let mut next = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        state & 0x807f_807f | 0x3c00_3c00
    };
    (0..bytes / 16).map(|_| u32x4(next(), next(), next(), next())).collect::<Vec<_>>().leak()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn prepare(bytes: u32) {
    unsafe { (WEIGHTS, X) = (noise(bytes as usize), noise(4 * ROWS * INPUTS).as_ptr()) };
}

#[inline(always)]
fn mul_add(a: v128, b: v128, sum: v128) -> v128 {
    #[cfg(target_feature = "relaxed-simd")]
    return f32x4_relaxed_madd(a, b, sum);
    #[cfg(not(target_feature = "relaxed-simd"))]
    return f32x4_add(f32x4_mul(a, b), sum);
}

#[inline(always)]
fn low_bf16(packed: v128) -> v128 {
    i16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(i16x8_splat(0), packed)
}

#[inline(always)]
fn high_bf16(packed: v128) -> v128 {
    i16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(i16x8_splat(0), packed)
}

/// One row of inputs against all the weights, whose rows are `vectors` long.
#[inline(always)]
unsafe fn stream(vectors: usize, step: impl Fn([v128; 2], v128, v128) -> v128) {
    unsafe {
        let (weights, x) = (WEIGHTS, X.cast::<[v128; 2]>());
        let run = (weights.len() / vectors / STREAMS - 1) | 1;
        for row in 0..run {
            let mut sums = [i32x4_splat(0); STREAMS];
            for col in 0..vectors {
                for (stream, sum) in sums.iter_mut().enumerate() {
                    *sum = step(*x.add(col), *weights.get_unchecked((stream * run + row) * vectors + col), *sum);
                }
            }
            black_box(sums);
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn stream_bf16() {
    let step =
        |[low, high]: [v128; 2], packed, sum| mul_add(high, high_bf16(packed), mul_add(low, low_bf16(packed), sum));
    unsafe { stream(INPUTS / 8, step) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn stream_int8() {
    let step = |[low, high]: [v128; 2], packed, sum| {
        let sum = i32x4_add(sum, i32x4_dot_i16x8(low, i16x8_extend_low_i8x16(packed)));
        i32x4_add(sum, i32x4_dot_i16x8(high, i16x8_extend_high_i8x16(packed)))
    };
    unsafe { stream(INPUTS / 16, step) }
}

/// 64 × 576 by 576 × 1536 in bf16, in tiles of 4 × 2, twelve rows of weights at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matmul() {
    unsafe {
        let (weights, x) = ({ WEIGHTS }.as_ptr().cast::<u64>(), X);
        let vectors = INPUTS / 4;
        for block in (0..OUTPUTS).step_by(12) {
            for row in (0..ROWS).step_by(4) {
                for output in (block..block + 12).step_by(2) {
                    let mut sums = [[f32x4_splat(0.0); 2]; 4];
                    for col in 0..vectors {
                        let pair =
                            [0, 1].map(|n| low_bf16(v128_load64_zero(weights.add((output + n) * vectors + col))));
                        for (m, sums) in sums.iter_mut().enumerate() {
                            let input = *x.add((row + m) * vectors + col);
                            *sums = [mul_add(input, pair[0], sums[0]), mul_add(input, pair[1], sums[1])];
                        }
                    }
                    black_box(sums);
                }
            }
        }
    }
}
