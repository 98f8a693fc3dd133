//! The forms in which the hot kernels are written.

use std::fmt;

use super::Gpu;
use super::shaders::{Kernel, Shader};
use super::tuning::TEAM;
use crate::Precision;

/// From the plainest up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    /// Each thread works alone.
    BarrierFree,
    /// The threads of a workgroup share their work through workgroup memory.
    Cooperative,
    /// Cooperative, with `subgroups` for the matvec and reductions, and `shader-f16` for the matmul's int8 tiles.
    Extended,
}

impl Form {
    pub(super) fn kernel(self, shader: Shader, function: &'static str) -> Kernel {
        self.kernel_of(TEAM, shader, function)
    }

    pub(super) fn kernel_of(self, team: usize, shader: Shader, function: &'static str) -> Kernel {
        let team = if self == Form::BarrierFree { 1 } else { team };
        Kernel { shader, function, team, subgroups: self == Form::Extended }
    }

    pub(super) fn name(self, extension: &'static str) -> &'static str {
        match self {
            Form::BarrierFree => "barrier-free",
            Form::Cooperative => "cooperative",
            Form::Extended => extension,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Forms {
    pub matvec: Form,
    pub matmul: Form,
    /// Attention, and the lesser sums along a row: norms, softmax, sampling.
    pub reductions: Form,
}

impl Forms {
    pub fn all(form: Form) -> Forms {
        Forms { matvec: form, matmul: form, reductions: form }
    }

    /// Each kernel's plainer form of the two.
    pub(super) fn at_most(self, most: Forms) -> Forms {
        Forms {
            matvec: self.matvec.min(most.matvec),
            matmul: self.matmul.min(most.matmul),
            reductions: self.reductions.min(most.reductions),
        }
    }
}

impl fmt::Display for Forms {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [matvec, reductions] = [self.matvec, self.reductions].map(|form| form.name("subgroup"));
        write!(f, "{matvec} matvec, {} matmul, {reductions} reductions", self.matmul.name("f16-tile"))
    }
}

impl Gpu {
    pub fn forms(&self) -> Forms {
        self.forms.get()
    }

    /// A form whose feature the device lacks becomes the cooperative one.
    pub fn set_forms(&self, forms: Forms) {
        self.forms.set(forms.at_most(self.offered_forms(Precision::Int8)));
    }

    /// The richest forms that this device has for such weights.
    pub(super) fn offered_forms(&self, precision: Precision) -> Forms {
        let form = |is_extended| if is_extended { Form::Extended } else { Form::Cooperative };
        let matmul = form(self.features.f16 && precision == Precision::Int8);
        Forms { matmul, ..Forms::all(form(self.features.subgroups)) }
    }
}
