use std::arch::wasm32::*;

use super::{Dot, Element, F16_BITS, F16_REBIAS, Simd, instructions};

#[derive(Clone, Copy)]
pub struct Wasm128<const RELAXED: bool>(v128);

impl<const RELAXED: bool> Dot for Wasm128<RELAXED> {
    const LANES: usize = 4;

    instructions! {
        fn zero() -> Self { Self::splat(0.0) }
        fn mul_add(self, factor: Self, addend: Self) -> Self {
            if RELAXED { Self(f32x4_relaxed_madd(self.0, factor.0, addend.0)) } else { self.mul(factor).add(addend) }
        }
        fn sums(vectors: [Self; 4]) -> [f32; 4] {
            let [Self(a), Self(b), Self(c), Self(d)] = vectors;
            let ab = f32x4_add(i32x4_shuffle::<0, 4, 1, 5>(a, b), i32x4_shuffle::<2, 6, 3, 7>(a, b));
            let cd = f32x4_add(i32x4_shuffle::<0, 4, 1, 5>(c, d), i32x4_shuffle::<2, 6, 3, 7>(c, d));
            std::mem::transmute(f32x4_add(i64x2_shuffle::<0, 2>(ab, cd), i64x2_shuffle::<1, 3>(ab, cd)))
        }
    }
}

impl<const RELAXED: bool> Simd for Wasm128<RELAXED> {
    instructions! {
        fn splat(value: f32) -> Self { Self(f32x4_splat(value)) }
        fn load(from: *const f32) -> Self { Self(v128_load(from.cast())) }
        fn load_bf16(from: *const u16) -> Self {
            // One shuffle, where widening and shifting would be two instructions and a fifth slower.
            Self(i16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(i16x8_splat(0), v128_load64_zero(from.cast())))
        }
        fn load_f16(from: *const u16) -> Self {
            let bits = v128_and(i32x4_shl(i32x4_load_extend_i16x4(from.cast()), 13), u32x4_splat(F16_BITS));
            Self(f32x4_mul(bits, f32x4_splat(F16_REBIAS)))
        }
        fn load_i8(from: *const i8) -> Self {
            Self(f32x4_convert_i32x4(i32x4_extend_low_i16x8(i16x8_extend_low_i8x16(v128_load32_zero(from.cast())))))
        }
        fn load_two_bf16(from: *const u16) -> [Self; 2] {
            let (zero, both) = (i16x8_splat(0), v128_load(from.cast()));
            [i16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(zero, both), i16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(zero, both)]
                .map(Self)
        }
        fn store(self, to: *mut f32) { v128_store(to.cast(), self.0) }
        fn add(self, other: Self) -> Self { Self(f32x4_add(self.0, other.0)) }
        fn mul(self, other: Self) -> Self { Self(f32x4_mul(self.0, other.0)) }
        fn div(self, other: Self) -> Self { Self(f32x4_div(self.0, other.0)) }
        fn at_least(self, floor: Self) -> Self {
            // Not pmax: LLVM makes that a relaxed max, which may lose a NaN, even in functions without the feature.
            Self(f32x4_max(self.0, floor.0))
        }
        fn shift_into_exponent(self) -> Self { Self(i32x4_shl(self.0, 23)) }
    }
}

/// Eight i16, or the four i32 that sum their products in pairs.
#[derive(Clone, Copy)]
pub struct WasmShorts(v128);

impl Dot for WasmShorts {
    const LANES: usize = 8;

    instructions! {
        fn zero() -> Self { Self(i32x4_splat(0)) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(i32x4_add(i32x4_dot_i16x8(self.0, factor.0), addend.0)) }
        fn sums(vectors: [Self; 4]) -> [f32; 4] {
            Dot::sums(vectors.map(|Self(sums)| Wasm128::<false>(f32x4_convert_i32x4(sums))))
        }
    }
}

impl Element<WasmShorts> for i16 {
    instructions! { fn load(from: *const Self) -> WasmShorts { WasmShorts(v128_load(from.cast())) } }
}

impl Element<WasmShorts> for i8 {
    instructions! {
        fn load(from: *const Self) -> WasmShorts { WasmShorts(i16x8_load_extend_i8x8(from)) }
        fn load_two(from: *const Self) -> [WasmShorts; 2] {
            let both = v128_load(from.cast());
            [i16x8_extend_low_i8x16(both), i16x8_extend_high_i8x16(both)].map(WasmShorts)
        }
    }
}

/// x86 multiplies and adds pairs of i16 in one instruction. Arm takes three, which makes it slower than f32. The two
/// differ in what a relaxed swizzle gives for an index past the end.
#[target_feature(enable = "relaxed-simd")]
#[inline(never)]
pub fn multiplies_shorts_quickly() -> bool {
    v128_any_true(i8x16_relaxed_swizzle(u8x16_splat(1), u8x16_splat(std::hint::black_box(16))))
}
