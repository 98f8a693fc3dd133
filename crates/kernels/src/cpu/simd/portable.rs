//! For every other CPU: arrays that the compiler turns into whatever vectors it has.

use std::array::from_fn;

use half::{bf16, f16};

use super::{Simd, instructions};

#[derive(Clone, Copy)]
pub struct Portable([f32; 4]);

impl Simd for Portable {
    const LANES: usize = 4;

    instructions! {
        fn splat(value: f32) -> Self { Self([value; 4]) }
        fn load(from: *const f32) -> Self { Self(*from.cast()) }
        fn load_bf16(from: *const u16) -> Self { Self((*from.cast::<[bf16; 4]>()).map(bf16::to_f32)) }
        fn load_f16(from: *const u16) -> Self { Self((*from.cast::<[f16; 4]>()).map(f16::to_f32)) }
        fn store(self, to: *mut f32) { *to.cast() = self.0 }
        fn add(self, other: Self) -> Self { Self(from_fn(|lane| self.0[lane] + other.0[lane])) }
        fn mul(self, other: Self) -> Self { Self(from_fn(|lane| self.0[lane] * other.0[lane])) }
        fn div(self, other: Self) -> Self { Self(from_fn(|lane| self.0[lane] / other.0[lane])) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { self.mul(factor).add(addend) }
        fn at_least(self, floor: Self) -> Self {
            Self(from_fn(|lane| if self.0[lane] < floor.0[lane] { floor.0[lane] } else { self.0[lane] }))
        }
        fn shift_into_exponent(self) -> Self { Self(self.0.map(|lane| f32::from_bits(lane.to_bits() << 23))) }
        fn sums(vectors: [Self; 4]) -> [f32; 4] { vectors.map(|Self([a, b, c, d])| (a + c) + (b + d)) }
    }
}
