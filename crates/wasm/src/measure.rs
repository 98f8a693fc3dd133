//! The benchmark, and what the session runs on.

use js_sys::Function;
use serde::Serialize;
use thumbwheel_learner::bench::{Bench, Workload};
use thumbwheel_model::Hardware;
use tsify::Tsify;
use wasm_bindgen::prelude::*;

use crate::bridge::{JsPace, Outcome, from_js, to_js};
use crate::session::Session;

const WASM_PAGE_BYTES: u64 = 1 << 16;

#[derive(Serialize, Tsify)]
#[tsify(missing_as_null)]
#[serde(rename_all = "camelCase")]
struct DeviceState {
    #[tsify(type = "\"gpu\" | \"cpu\" | \"burn\"")]
    backend: &'static str,
    /// The GPU's adapter, or the CPU's instruction set.
    device: String,
    /// Whether the GPU is simulated on the CPU. Its times are then not a GPU's.
    software: bool,
    /// Wasm memory never shrinks, so this is also its peak.
    wasm_bytes: u64,
    /// The buffers of the "gpu" backend, with those kept for reuse.
    gpu_bytes: Option<u64>,
}

#[derive(Serialize, Tsify)]
struct MeasureProgress {
    /// What is being timed.
    name: Workload,
    /// Runs of all the cases, with their warm-ups.
    done: usize,
    total: usize,
}

#[wasm_bindgen]
impl Session {
    #[wasm_bindgen(js_name = deviceState, unchecked_return_type = "DeviceState")]
    pub fn device_state(&self) -> Outcome {
        let policy = &self.model().policy;
        let Hardware { name, software } = policy.hardware();
        to_js(&DeviceState {
            backend: policy.backend(),
            device: name,
            software,
            wasm_bytes: core::arch::wasm32::memory_size::<0>() as u64 * WASM_PAGE_BYTES,
            gpu_bytes: policy.counters().map(|counters| counters.held_bytes),
        })
    }

    #[wasm_bindgen(unchecked_return_type = "Timing[]")]
    pub async fn measure(
        &self,
        #[wasm_bindgen(unchecked_param_type = "object")] options: JsValue,
        #[wasm_bindgen(unchecked_param_type = "(progress: MeasureProgress) => void")] on_progress: Function,
        pace: JsPace,
    ) -> Outcome {
        let model = self.model();
        let bench = Bench::new(model.policy.config(), &model.codec, from_js(options)?)?;
        let (total, mut timings) = (bench.workloads().len() * bench.passes(), Vec::new());
        for (index, &name) in bench.workloads().iter().enumerate() {
            let mut on_pass = |pass: usize| {
                if let Ok(progress) = to_js(&MeasureProgress { name, done: index * bench.passes() + pass, total }) {
                    // Progress that goes unheard is no reason to stop.
                    let _ = on_progress.call1(&JsValue::NULL, &progress);
                }
            };
            timings.push(bench.time(model, name, &mut on_pass, &pace).await?);
        }
        to_js(&timings)
    }
}
