//! The hot loops, compiled once for each instruction set and chosen when the program starts.

use half::{bf16, f16};

use super::exponentials::{self, Terms};
use super::view::{View, ViewMut};
use super::{simd, tiles};
use crate::Format;

#[cfg(target_arch = "wasm32")]
pub static RELAXED_SIMD: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);

type Product = unsafe fn(ViewMut, View, View);

/// Only [`Routines::available`] makes these, which is what makes calling them safe.
#[derive(Clone, Copy)]
pub struct Routines {
    pub name: &'static str,
    /// By [`Format`].
    project: [Product; 3],
    combine: [Product; 3],
    softmax_terms: unsafe fn(&mut [f32], f32, f32) -> Terms,
    logistic: unsafe fn(&mut [f32]),
}

/// The tile shapes are the largest whose sums and operands stay in registers.
macro_rules! routines {
    ($name:literal, $vector:ty, project $pm:literal x $pn:literal, combine $cm:literal x $cn:literal $(, $features:literal)?) => {{
        $(#[target_feature(enable = $features)])?
        unsafe fn project<E: simd::Element>(out: ViewMut, x: View, w: View) {
            unsafe { tiles::project::<$vector, E, $pm, $pn>(out, x, w) }
        }
        $(#[target_feature(enable = $features)])?
        unsafe fn combine<E: simd::Element>(out: ViewMut, factors: View, w: View) {
            unsafe { tiles::combine::<$vector, E, $cm, $cn>(out, factors, w) }
        }
        $(#[target_feature(enable = $features)])?
        unsafe fn softmax_terms(values: &mut [f32], scale: f32, least_shift: f32) -> Terms {
            unsafe { exponentials::softmax_terms::<$vector>(values, scale, least_shift) }
        }
        $(#[target_feature(enable = $features)])?
        unsafe fn logistic(values: &mut [f32]) {
            unsafe { exponentials::logistic::<$vector>(values) }
        }
        Routines {
            name: $name,
            project: [project::<bf16>, project::<f16>, project::<f32>],
            combine: [combine::<bf16>, combine::<f16>, combine::<f32>],
            softmax_terms,
            logistic,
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
                all.push(routines!("AVX-512", simd::Avx512, project 6 x 4, combine 6 x 4, "avx512f"));
            }
            all.push(routines!("AVX2", simd::Avx2, project 4 x 3, combine 6 x 2, "avx2,fma,f16c"));
        }
        #[cfg(target_arch = "aarch64")]
        all.extend([routines!("NEON", simd::Neon, project 6 x 4, combine 6 x 4)]);
        #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
        all.extend([routines!("Wasm SIMD", simd::Wasm128, project 4 x 2, combine 4 x 2)]);
        #[cfg(not(target_feature = "simd128"))]
        all.extend([routines!("portable", simd::Portable, project 4 x 2, combine 4 x 2)]);
        all
    }

    /// `out += x · wᵀ`.
    pub fn project(&self, out: ViewMut, x: View, w: View) {
        assert!((out.rows, out.cols, x.cols) == (x.rows, w.rows, w.cols));
        assert!(x.format == Format::F32 && x.col_stride == 1 && w.col_stride == 1);
        // SAFETY: checked above.
        unsafe { self.project[w.format as usize](out, x, w) }
    }

    /// `out += factors · w`.
    pub fn combine(&self, out: ViewMut, factors: View, w: View) {
        assert!((out.rows, out.cols, factors.cols) == (factors.rows, w.cols, w.rows));
        assert!(factors.format == Format::F32 && w.col_stride == 1);
        // SAFETY: checked above.
        unsafe { self.combine[w.format as usize](out, factors, w) }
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

    pub fn logistic(&self, values: &mut [f32]) {
        // SAFETY: the CPU has the instruction set.
        unsafe { (self.logistic)(values) }
    }
}
