//! The operations in WGSL, through wgpu, within WebGPU's default limits. Optional features only speed them up.

mod activation;
mod attention;
mod choice;
mod faults;
mod features;
mod forms;
mod linear;
mod memory;
mod operations;
mod pipelines;
mod product;
mod self_test;
mod shaders;
mod stream;
mod tuning;
mod weights;

use std::borrow::Cow;
use std::cell::{Cell, RefCell};

use features::Features;
pub use forms::{Form, Forms};
use memory::{MAX_BINDING, Tensor, Usage};
use shaders::{Kernel, Shader};
use stream::Stream;

use crate::{DeviceError, Kernels};

/// The multiply-adds that may be queued ahead of urgent work. Meant to be a fraction of a second on a modest device.
const HARDWARE_BACKLOG: u64 = 20_000_000_000;
const SOFTWARE_BACKLOG: u64 = 500_000_000;

pub struct Gpu {
    adapter: wgpu::AdapterInfo,
    stream: Stream,
    features: Features,
    forms: Cell<Forms>,
    /// The end of the description, once forms have been chosen.
    choice: RefCell<String>,
    /// A larger matrix is split by rows.
    slab_bytes: usize,
}

impl Gpu {
    pub async fn open() -> Result<Gpu, DeviceError> {
        Self::open_with(features::WANTED).await
    }

    /// As on an adapter that offers no optional feature.
    pub async fn open_without_features() -> Result<Gpu, DeviceError> {
        Self::open_with(wgpu::Features::empty()).await
    }

    async fn open_with(wanted: wgpu::Features) -> Result<Gpu, DeviceError> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let power_preference = wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = instance.request_adapter(&options).await.map_err(|_| {
            DeviceError::Unavailable(match cfg!(target_arch = "wasm32") {
                true => "this browser offers no WebGPU adapter".into(),
                false => "no Vulkan, Metal or DirectX 12 adapter was found".into(),
            })
        })?;
        let opened = features::request_device(&adapter, wanted).await;
        let (device, queue, features) = opened.map_err(|error| DeviceError::Unavailable(error.to_string()))?;

        let adapter = adapter.get_info();
        let (backlog, form) = match adapter.device_type {
            wgpu::DeviceType::Cpu => (SOFTWARE_BACKLOG, Form::BarrierFree),
            _ => (HARDWARE_BACKLOG, Form::Cooperative),
        };
        Ok(Gpu {
            adapter,
            stream: Stream::new(device, queue, backlog),
            features,
            forms: Cell::new(Forms::all(form)),
            choice: RefCell::default(),
            slab_bytes: MAX_BINDING,
        })
    }

    /// The adapter, and the forms that were chosen for it.
    pub fn description(&self) -> String {
        let api = match self.adapter.backend {
            wgpu::Backend::BrowserWebGpu => "WebGPU".into(),
            backend => format!("{backend:?}"),
        };
        // Browsers usually withhold the name.
        let adapter = match self.adapter.name.as_str() {
            "" if self.is_software() => format!("a software {api} adapter"),
            "" => format!("a {api} adapter"),
            name => format!("{name} on {api}"),
        };
        adapter + &self.choice.borrow()
    }

    /// Whether the adapter is a program on the CPU, such as SwiftShader or lavapipe.
    pub fn is_software(&self) -> bool {
        self.adapter.device_type == wgpu::DeviceType::Cpu
    }

    /// The memory in weights and tensors, including what is kept for reuse.
    pub fn held_bytes(&self) -> usize {
        self.stream.held_bytes()
    }

    /// Loses the device, as a driver's reset would.
    pub fn destroy(&self) {
        self.stream.destroy();
    }

    /// From now on work is counted, and its memory allocated, but none is run. So a test can cost a full-size job.
    #[doc(hidden)]
    pub fn only_count(&self) {
        self.stream.only_counts.set(true);
    }

    /// For a kernel that writes every quad, padding included.
    fn unwritten(&self, rows: usize, cols: usize) -> Tensor {
        let bytes = (rows as u64).saturating_mul(cols.div_ceil(4) as u64).saturating_mul(16);
        Tensor { block: self.stream.allocate(Usage::Computed, bytes), rows, cols }
    }

    /// For a kernel that writes every value but no padding.
    fn padded(&self, rows: usize, cols: usize) -> Tensor {
        if cols.is_multiple_of(4) { self.unwritten(rows, cols) } else { self.zeros(rows, cols) }
    }

    fn reduction(&self, shader: Shader, function: &'static str) -> Kernel {
        self.forms().reductions.kernel(shader, function)
    }

    fn run<const READS: usize, const WRITES: usize>(
        &self,
        kernel: Kernel,
        items: usize,
        params: &[u32],
        reads: [Option<&Tensor>; READS],
        writes: [&Tensor; WRITES],
    ) {
        let reads = reads.map(|tensor| tensor.map(|tensor| &tensor.block));
        self.stream.dispatch(kernel, items, params, &reads, &writes.map(|tensor| &tensor.block));
    }
}

fn pad_rows<T: Copy + Default>(values: &[T], width: usize, stride: usize) -> Cow<'_, [T]> {
    if width == stride {
        return values.into();
    }
    let padding = std::iter::repeat_n(T::default(), stride - width);
    values.chunks_exact(width).flat_map(|row| row.iter().copied().chain(padding.clone())).collect()
}
