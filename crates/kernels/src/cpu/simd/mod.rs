//! The few vector instructions that the hot loops need, for each instruction set.

#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(not(target_feature = "simd128"))]
mod portable;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
mod wasm;
#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(target_arch = "aarch64")]
pub use neon::Neon;
#[cfg(not(target_feature = "simd128"))]
pub use portable::{Portable, PortableShorts};
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
pub use wasm::{Wasm128, WasmShorts, multiplies_shorts_quickly};
#[cfg(target_arch = "x86_64")]
pub use x86::{Avx2, Avx512};

pub const MAX_LANES: usize = 16;

/// A vector that sums products.
///
/// # Safety
/// Every method needs a CPU with the instruction set, and every pointer must be valid for `LANES` elements.
pub trait Dot: Copy {
    const LANES: usize;

    unsafe fn zero() -> Self;
    /// `self · factor + addend`.
    unsafe fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// The sum of the lanes of each vector, in an order that is the same for all four.
    unsafe fn sums(vectors: [Self; 4]) -> [f32; 4];
}

/// A vector of f32.
///
/// # Safety
/// As for [`Dot`].
pub trait Simd: Dot {
    unsafe fn splat(value: f32) -> Self;
    unsafe fn load(from: *const f32) -> Self;
    unsafe fn load_bf16(from: *const u16) -> Self;
    unsafe fn load_f16(from: *const u16) -> Self;
    unsafe fn load_i8(from: *const i8) -> Self;
    #[inline(always)]
    unsafe fn load_two_bf16(from: *const u16) -> [Self; 2] {
        unsafe { [Self::load_bf16(from), Self::load_bf16(from.add(Self::LANES))] }
    }
    unsafe fn store(self, to: *mut f32);
    unsafe fn add(self, other: Self) -> Self;
    unsafe fn mul(self, other: Self) -> Self;
    unsafe fn div(self, other: Self) -> Self;
    /// NaN if `self` is, so that a fault is never clamped away.
    unsafe fn at_least(self, floor: Self) -> Self;
    /// The bits of each lane, moved up to where the exponent is.
    unsafe fn shift_into_exponent(self) -> Self;
}

/// A hint, so any address will do.
#[inline(always)]
pub fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch(_address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
}

/// Turns f16 bits that stand in an f32's exponent and mantissa into their value: 2¹¹².
#[cfg(not(target_arch = "x86_64"))]
const F16_REBIAS: f32 = f32::from_bits((127 + 112) << 23);
/// Keeps the sign, and the f16's exponent and mantissa, after an arithmetic shift.
#[cfg(not(target_arch = "x86_64"))]
const F16_BITS: u32 = 0x8fff_e000;

/// A stored number that loads into `V`.
///
/// # Safety
/// As for [`Dot`].
pub trait Element<V: Dot>: Copy + Into<f32> {
    unsafe fn load(from: *const Self) -> V;
    #[inline(always)]
    unsafe fn load_two(from: *const Self) -> [V; 2] {
        unsafe { [Self::load(from), Self::load(from.add(V::LANES))] }
    }
}

impl<V: Simd> Element<V> for f32 {
    instructions! { fn load(from: *const Self) -> V { V::load(from) } }
}

impl<V: Simd> Element<V> for half::bf16 {
    instructions! {
        fn load(from: *const Self) -> V { V::load_bf16(from.cast()) }
        fn load_two(from: *const Self) -> [V; 2] { V::load_two_bf16(from.cast()) }
    }
}

impl<V: Simd> Element<V> for half::f16 {
    instructions! { fn load(from: *const Self) -> V { V::load_f16(from.cast()) } }
}

impl<V: Simd> Element<V> for i8 {
    instructions! { fn load(from: *const Self) -> V { V::load_i8(from) } }
}

/// Writes an `impl` as a table of one expression a method.
macro_rules! instructions {
    ($(fn $name:ident($($argument:tt)*) $(-> $result:ty)? $body:block)*) => {
        $(#[inline(always)]
        #[allow(unused_unsafe, reason = "which intrinsics are safe differs by target")]
        unsafe fn $name($($argument)*) $(-> $result)? { unsafe { $body } })*
    };
}
use instructions;
