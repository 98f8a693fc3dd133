//! The two forms of the hot kernels, and the timing that picks between them.

use std::time::Duration;

use web_time::Instant;

use super::Gpu;
use super::memory::Tensor;
use super::shaders::{Kernel, Shader};
use crate::{Activation, Attention, DeviceError, Format, Kernels, Linear, Precision, Row};

/// One warp or SIMD group on most GPUs, where a barrier then costs almost nothing.
const TEAM: usize = 32;
/// The cooperative form is the likelier winner on hardware, so timer noise should not unseat it.
const WINNING_SHARE: f32 = 0.85;
/// The first round pays for compiling, and for waking the device.
const ROUNDS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Each thread works alone.
    BarrierFree,
    /// The threads of a workgroup share their work through workgroup memory.
    Cooperative,
}

impl Form {
    pub(super) fn kernel(self, shader: Shader, function: &'static str) -> Kernel {
        Kernel { shader, function, team: if self == Form::Cooperative { TEAM } else { 1 } }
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
}

impl Gpu {
    pub fn forms(&self) -> Forms {
        self.forms.get()
    }

    pub fn set_forms(&self, forms: Forms) {
        self.forms.set(forms);
    }

    /// Takes the forms that are fastest on this device. A software adapter is not timed: barriers always lose there.
    pub async fn choose_forms(&self) -> Result<(), DeviceError> {
        self.set_forms(if self.is_software() { Forms::all(Form::BarrierFree) } else { self.fastest_forms().await? });
        Ok(())
    }

    /// Times work of the default model's shapes. Nothing else should be using the device.
    async fn fastest_forms(&self) -> Result<Forms, DeviceError> {
        let (hidden, heads, kv_heads, head_dim, slots) = (576, 9, 3, 64, 256);
        let weights = self.matrix(Format::Bf16, Precision::Published, 1536, hidden)?;
        let layer = Linear { activation: Activation::Identity, weights: &weights, bias: None, lora: None };
        let (one_row, many_rows) = (self.zeros(1, hidden), self.zeros(128, hidden));

        let rotary = self.zeros(1, head_dim);
        let spec = Attention { heads, kv_heads, head_dim, rotary: &rotary, qk_norm: None };
        let layout = self.layout(&[Row { position: 0, slot: 0, spans: [0..slots, 0..0, 0..0] }]);
        let qkv = self.zeros(1, (heads + 2 * kv_heads) * head_dim);
        let cache = self.zeros(slots as usize, 2 * kv_heads * head_dim);

        Ok(Forms {
            matvec: self.faster_form(64, &|| self.linear(&one_row, &layer, None)).await?,
            matmul: self.faster_form(8, &|| self.linear(&many_rows, &layer, None)).await?,
            reductions: self.faster_form(32, &|| self.attend(&qkv, &spec, &layout, &cache)).await?,
        })
    }

    async fn faster_form(&self, repeats: usize, work: &dyn Fn() -> Tensor) -> Result<Form, DeviceError> {
        let forms = [Form::Cooperative, Form::BarrierFree];
        let mut best = [Duration::MAX; 2];
        for _ in 0..ROUNDS {
            for (form, best) in forms.into_iter().zip(&mut best) {
                self.set_forms(Forms::all(form));
                let start = Instant::now();
                (0..repeats).for_each(|_| drop(work()));
                self.read(&[&self.zeros(1, 1)]).await?;
                *best = start.elapsed().min(*best);
            }
        }
        Ok(forms[usize::from(best[1] < best[0].mul_f32(WINNING_SHARE))])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_timing_runs_every_candidate() {
        let gpu = pollster::block_on(Gpu::open()).unwrap();
        pollster::block_on(gpu.fastest_forms()).unwrap();
        assert_eq!(gpu.counters().unwrap().readbacks, 3 * 2 * ROUNDS as u64);
    }
}
