use std::arch::aarch64::*;

use super::{Dot, F16_BITS, F16_REBIAS, Simd, instructions};

#[derive(Clone, Copy)]
pub struct Neon(float32x4_t);

impl Dot for Neon {
    const LANES: usize = 4;

    instructions! {
        fn zero() -> Self { Self::splat(0.0) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(vfmaq_f32(addend.0, self.0, factor.0)) }
        fn sums(vectors: [Self; 4]) -> [f32; 4] {
            let [Self(a), Self(b), Self(c), Self(d)] = vectors;
            std::mem::transmute(vpaddq_f32(vpaddq_f32(a, b), vpaddq_f32(c, d)))
        }
    }
}

impl Simd for Neon {
    instructions! {
        fn splat(value: f32) -> Self { Self(vdupq_n_f32(value)) }
        fn load(from: *const f32) -> Self { Self(vld1q_f32(from)) }
        fn load_bf16(from: *const u16) -> Self { Self(vreinterpretq_f32_u32(vshll_n_u16::<16>(vld1_u16(from)))) }
        fn load_f16(from: *const u16) -> Self {
            let bits = vandq_u32(vreinterpretq_u32_s32(vshll_n_s16::<13>(vld1_s16(from.cast()))), vdupq_n_u32(F16_BITS));
            Self(vmulq_n_f32(vreinterpretq_f32_u32(bits), F16_REBIAS))
        }
        fn load_i8(from: *const i8) -> Self {
            let bytes = vreinterpret_s8_u32(vdup_n_u32(from.cast::<u32>().read_unaligned()));
            Self(vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(bytes)))))
        }
        fn store(self, to: *mut f32) { vst1q_f32(to, self.0) }
        fn add(self, other: Self) -> Self { Self(vaddq_f32(self.0, other.0)) }
        fn mul(self, other: Self) -> Self { Self(vmulq_f32(self.0, other.0)) }
        fn div(self, other: Self) -> Self { Self(vdivq_f32(self.0, other.0)) }
        fn at_least(self, floor: Self) -> Self { Self(vmaxq_f32(self.0, floor.0)) }
        fn shift_into_exponent(self) -> Self {
            Self(vreinterpretq_f32_u32(vshlq_n_u32::<23>(vreinterpretq_u32_f32(self.0))))
        }
    }
}
