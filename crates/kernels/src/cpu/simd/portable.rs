//! For every other CPU: arrays that the compiler turns into whatever vectors it has.

use std::array::from_fn;

use half::{bf16, f16};

use super::{Dot, Element, Simd, instructions};

#[derive(Clone, Copy)]
pub struct Portable([f32; 4]);

impl Dot for Portable {
    const LANES: usize = 4;

    instructions! {
        fn zero() -> Self { Self::splat(0.0) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { self.mul(factor).add(addend) }
        fn sums(vectors: [Self; 4]) -> [f32; 4] { vectors.map(|Self([a, b, c, d])| (a + c) + (b + d)) }
    }
}

impl Simd for Portable {
    instructions! {
        fn splat(value: f32) -> Self { Self([value; 4]) }
        fn load(from: *const f32) -> Self { Self(*from.cast()) }
        fn load_bf16(from: *const u16) -> Self { Self((*from.cast::<[bf16; 4]>()).map(bf16::to_f32)) }
        fn load_f16(from: *const u16) -> Self { Self((*from.cast::<[f16; 4]>()).map(f16::to_f32)) }
        fn load_i8(from: *const i8) -> Self { Self((*from.cast::<[i8; 4]>()).map(f32::from)) }
        fn store(self, to: *mut f32) { *to.cast() = self.0 }
        fn add(self, other: Self) -> Self { Self(from_fn(|lane| self.0[lane] + other.0[lane])) }
        fn mul(self, other: Self) -> Self { Self(from_fn(|lane| self.0[lane] * other.0[lane])) }
        fn div(self, other: Self) -> Self { Self(from_fn(|lane| self.0[lane] / other.0[lane])) }
        fn at_least(self, floor: Self) -> Self {
            Self(from_fn(|lane| if self.0[lane] < floor.0[lane] { floor.0[lane] } else { self.0[lane] }))
        }
        fn shift_into_exponent(self) -> Self { Self(self.0.map(|lane| f32::from_bits(lane.to_bits() << 23))) }
    }
}

/// What Wasm does with pairs of i16, so that tests reach that arithmetic natively. It overflows where Wasm would.
#[derive(Clone, Copy)]
pub struct PortableShorts([i16; 8]);

impl Dot for PortableShorts {
    const LANES: usize = 8;

    instructions! {
        fn zero() -> Self { Self([0; 8]) }
        fn mul_add(self, factor: Self, addend: Self) -> Self {
            let product = |lane: usize| i32::from(self.0[lane]) * i32::from(factor.0[lane]);
            let sums: [i32; 4] = bytemuck::cast(addend.0);
            let sums: [i32; 4] = from_fn(|pair| sums[pair].wrapping_add(product(2 * pair) + product(2 * pair + 1)));
            Self(bytemuck::cast(sums))
        }
        fn sums(vectors: [Self; 4]) -> [f32; 4] {
            Dot::sums(vectors.map(|Self(sums)| Portable(bytemuck::cast::<_, [i32; 4]>(sums).map(|sum| sum as f32))))
        }
    }
}

impl Element<PortableShorts> for i16 {
    instructions! { fn load(from: *const Self) -> PortableShorts { PortableShorts(*from.cast()) } }
}

impl Element<PortableShorts> for i8 {
    instructions! {
        fn load(from: *const Self) -> PortableShorts { PortableShorts((*from.cast::<[i8; 8]>()).map(i16::from)) }
    }
}
