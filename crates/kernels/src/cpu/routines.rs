//! The hot loops, compiled once for each instruction set and chosen when the program starts.

use half::{bf16, f16};

use super::exponentials::{self, Terms};
use super::simd::{self, Element};
use super::view::{Number, View, ViewMut};
use super::{sampling, tiles};

#[cfg(target_arch = "wasm32")]
pub static RELAXED_SIMD: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);

type Product = unsafe fn(ViewMut, View, View);

/// The loops for one type of input and one of weight.
#[derive(Clone, Copy)]
struct Pairing {
    matvec: Product,
    project: Product,
    widen: unsafe fn(*mut u8, View),
}

/// Only [`Routines::available`] makes these, which is what makes calling them safe.
#[derive(Clone, Copy)]
pub struct Routines {
    pub name: &'static str,
    /// For f32 inputs, by the [`Number`] of the weights.
    floats: [Pairing; 4],
    /// For i16 inputs, with i8 and i16 weights. None where f32 is as quick.
    shorts: Option<[Pairing; 2]>,
    combine: Product,
    /// The columns in a strip of packed weights.
    pub strip: usize,
    /// By the [`Number`] of the weights.
    pack: [unsafe fn(*mut f32, View); 4],
    combine_packed: unsafe fn(ViewMut, View, *const f32),
    softmax_terms: unsafe fn(&mut [f32], f32, f32) -> Terms,
    logistic: unsafe fn(&mut [f32]),
    noisy_winner: unsafe fn(&[f32], f32, f32, u32) -> usize,
}

/// The tile shapes are the largest whose sums and operands stay in registers.
macro_rules! pairings {
    ($vector:ty, $input:ty, [$($weight:ty),*], $streams:literal streams, $m:literal x $n:literal $(, $features:literal)?) => {{
        $(#[target_feature(enable = $features)])?
        unsafe fn matvec<E: Element<$vector>>(out: ViewMut, x: View, w: View) {
            unsafe { tiles::matvec::<$vector, $input, E, $streams>(out, x, w) }
        }
        $(#[target_feature(enable = $features)])?
        unsafe fn project<E: Element<$vector>>(out: ViewMut, x: View, w: View) {
            // Widening a vector of weights costs as much as using it, so with few registers, share it among more rows.
            if $m == 3 && size_of::<E>() < size_of::<$input>() {
                return unsafe { tiles::project::<$vector, $input, E, 4, 2>(out, x, w) };
            }
            unsafe { tiles::project::<$vector, $input, E, $m, $n>(out, x, w) }
        }
        $(#[target_feature(enable = $features)])?
        unsafe fn widen<E: Element<$vector>>(to: *mut u8, w: View) where $input: From<E> {
            unsafe { tiles::widen::<$vector, $input, E>(to, w) }
        }
        [$(Pairing { matvec: matvec::<$weight>, project: project::<$weight>, widen: widen::<$weight> }),*]
    }};
}

macro_rules! routines {
    (
        $name:literal, $vector:ty, $streams:literal streams, project $pm:literal x $pn:literal,
        combine $cm:literal x $cn:literal $(, $features:literal)?
    ) => {{
        $(#[target_feature(enable = $features)])?
        unsafe fn combine(out: ViewMut, factors: View, w: View) {
            unsafe { tiles::combine::<$vector, $cm, $cn>(out, factors, w) }
        }
        $(#[target_feature(enable = $features)])?
        unsafe fn pack<E: Element<$vector>>(to: *mut f32, w: View) {
            unsafe { tiles::pack::<$vector, E, $cn>(to, w) }
        }
        $(#[target_feature(enable = $features)])?
        unsafe fn combine_packed(out: ViewMut, factors: View, packed: *const f32) {
            unsafe { tiles::combine_packed::<$vector, $cm, $cn>(out, factors, packed) }
        }
        $(#[target_feature(enable = $features)])?
        unsafe fn softmax_terms(values: &mut [f32], scale: f32, least_shift: f32) -> Terms {
            unsafe { exponentials::softmax_terms::<$vector>(values, scale, least_shift) }
        }
        $(#[target_feature(enable = $features)])?
        unsafe fn logistic(values: &mut [f32]) {
            unsafe { exponentials::logistic::<$vector>(values) }
        }
        $(#[target_feature(enable = $features)])?
        unsafe fn noisy_winner(logits: &[f32], sharpness: f32, top: f32, key: u32) -> usize {
            sampling::noisy_winner(logits, sharpness, top, key)
        }
        Routines {
            name: $name,
            floats: pairings!($vector, f32, [bf16, f16, f32, i8], $streams streams, $pm x $pn $(, $features)?),
            shorts: None,
            combine,
            strip: $cn * <$vector as simd::Dot>::LANES,
            pack: [pack::<bf16>, pack::<f16>, pack::<f32>, pack::<i8>],
            combine_packed,
            softmax_terms,
            logistic,
            noisy_winner,
        }
    }};
}

impl Routines {
    /// What this CPU can run, fastest first.
    pub fn available() -> Vec<Self> {
        let mut all = Vec::new();
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c") {
            if is_x86_feature_detected!("avx512f") {
                all.push(routines!("AVX-512", simd::Avx512, 4 streams, project 6 x 4, combine 6 x 4, "avx512f"));
            }
            all.push(routines!("AVX2", simd::Avx2, 4 streams, project 4 x 3, combine 6 x 2, "avx2,fma,f16c"));
        }
        #[cfg(target_arch = "aarch64")]
        all.extend([routines!("NEON", simd::Neon, 8 streams, project 6 x 4, combine 6 x 4)]);
        #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
        {
            let shorts = Some(pairings!(simd::WasmShorts, i16, [i8, i16], 6 streams, 3 x 3));
            if RELAXED_SIMD.load(std::sync::atomic::Ordering::Relaxed) {
                let relaxed = routines!(
                    "Wasm relaxed SIMD", simd::Wasm128<true>, 6 streams, project 3 x 3, combine 3 x 3, "relaxed-simd"
                );
                all.push(Self { shorts: shorts.filter(|_| simd::multiplies_shorts_quickly()), ..relaxed });
            }
            let plain = routines!("Wasm SIMD", simd::Wasm128<false>, 6 streams, project 3 x 3, combine 3 x 3);
            all.push(Self { shorts, ..plain });
        }
        #[cfg(not(target_feature = "simd128"))]
        {
            // Shaped as Wasm is, which tests then cover natively.
            let portable = routines!("portable", simd::Portable, 6 streams, project 3 x 3, combine 3 x 3);
            all.push(Self {
                shorts: Some(pairings!(simd::PortableShorts, i16, [i8, i16], 6 streams, 3 x 3)),
                ..portable
            });
        }
        all
    }

    /// Whether int8 weights take inputs of i16.
    pub fn has_shorts(&self) -> bool {
        self.shorts.is_some()
    }

    fn pairing(&self, input: Number, weight: Number) -> &Pairing {
        match (input, weight, &self.shorts) {
            (Number::F32, weight, _) => &self.floats[weight as usize],
            (Number::I16, Number::I8, Some([narrow, _])) => narrow,
            (Number::I16, Number::I16, Some([_, wide])) => wide,
            _ => unreachable!("no loop multiplies these"),
        }
    }

    /// `out += x · wᵀ`.
    pub fn project(&self, out: ViewMut, x: View, w: View) {
        assert!((out.rows, out.cols, x.cols) == (x.rows, w.rows, w.cols));
        let pairing = self.pairing(x.number, w.number);
        // SAFETY: checked above.
        unsafe { (if x.rows == 1 { pairing.matvec } else { pairing.project })(out, x, w) }
    }

    /// A copy of `w` as `number`, in `room`.
    pub fn widen<'a>(&self, w: View, number: Number, room: &'a mut [f32]) -> View<'a> {
        let room: &mut [u8] = &mut bytemuck::cast_slice_mut(room)[..w.rows * w.cols * number.bytes()];
        // SAFETY: the room is large enough, and aligned.
        unsafe { (self.pairing(number, w.number).widen)(room.as_mut_ptr(), w) };
        View::packed(room, number, w.cols)
    }

    /// `out += factors · w`.
    pub fn combine(&self, out: ViewMut, factors: View, w: View) {
        assert!((out.rows, out.cols, factors.cols) == (factors.rows, w.cols, w.rows));
        assert!(factors.number == Number::F32 && w.number == Number::F32);
        // SAFETY: checked above.
        unsafe { (self.combine)(out, factors, w) }
    }

    /// `out += factors · w`, through a copy of `w` in `room`. The columns are a whole number of strips.
    pub fn combine_packed(&self, out: ViewMut, factors: View, w: View, room: &mut [f32]) {
        assert!((out.rows, out.cols, factors.cols) == (factors.rows, w.cols, w.rows));
        assert!(factors.number == Number::F32 && w.cols.is_multiple_of(self.strip) && room.len() >= w.rows * w.cols);
        // SAFETY: checked above.
        unsafe {
            self.pack[w.number as usize](room.as_mut_ptr(), w);
            (self.combine_packed)(out, factors, room.as_ptr());
        }
    }

    pub fn dot(&self, a: &[f32], b: &[f32]) -> f32 {
        let mut sum = [0.0];
        self.project(ViewMut::of(&mut sum, 1), View::of(a, a.len()), View::of(b, b.len()));
        sum[0]
    }

    /// See [`exponentials::softmax_terms`].
    pub fn softmax_terms(&self, values: &mut [f32], scale: f32, least_shift: f32) -> Terms {
        // SAFETY: the CPU has the instruction set.
        unsafe { (self.softmax_terms)(values, scale, least_shift) }
    }

    /// See [`sampling::noisy_winner`].
    pub fn noisy_winner(&self, logits: &[f32], sharpness: f32, top: f32, key: u32) -> usize {
        // SAFETY: the CPU has the instruction set.
        unsafe { (self.noisy_winner)(logits, sharpness, top, key) }
    }

    pub fn logistic(&self, values: &mut [f32]) {
        // SAFETY: the CPU has the instruction set.
        unsafe { (self.logistic)(values) }
    }
}
