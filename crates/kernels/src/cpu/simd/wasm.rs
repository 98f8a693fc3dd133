use std::arch::wasm32::*;

use super::{F16_BITS, F16_REBIAS, Simd, instructions};

#[derive(Clone, Copy)]
pub struct Wasm128(v128);

impl Simd for Wasm128 {
    const LANES: usize = 4;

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
        fn store(self, to: *mut f32) { v128_store(to.cast(), self.0) }
        fn add(self, other: Self) -> Self { Self(f32x4_add(self.0, other.0)) }
        fn mul(self, other: Self) -> Self { Self(f32x4_mul(self.0, other.0)) }
        fn div(self, other: Self) -> Self { Self(f32x4_div(self.0, other.0)) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { self.mul(factor).add(addend) }
        fn at_least(self, floor: Self) -> Self { Self(f32x4_pmax(self.0, floor.0)) }
        fn shift_into_exponent(self) -> Self { Self(i32x4_shl(self.0, 23)) }
        fn sums(vectors: [Self; 4]) -> [f32; 4] {
            let [Self(a), Self(b), Self(c), Self(d)] = vectors;
            let ab = f32x4_add(i32x4_shuffle::<0, 4, 1, 5>(a, b), i32x4_shuffle::<2, 6, 3, 7>(a, b));
            let cd = f32x4_add(i32x4_shuffle::<0, 4, 1, 5>(c, d), i32x4_shuffle::<2, 6, 3, 7>(c, d));
            std::mem::transmute(f32x4_add(i64x2_shuffle::<0, 2>(ab, cd), i64x2_shuffle::<1, 3>(ab, cd)))
        }
    }
}
