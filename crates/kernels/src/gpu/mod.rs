//! The operations in WGSL, through wgpu, within WebGPU's default limits and with no optional feature.

mod activation;
mod attention;
mod faults;
mod forms;
mod linear;
mod memory;
mod operations;
mod pipelines;
mod self_test;
mod shaders;
mod stream;

use std::borrow::Cow;
use std::cell::Cell;

pub use forms::{Form, Forms};
use memory::{Tensor, Usage};
use shaders::{Kernel, Shader};
use stream::Stream;

use crate::{DeviceError, Kernels};

/// The multiply-adds that may be queued ahead of urgent work. Meant to be a fraction of a second on a modest device.
const HARDWARE_BACKLOG: u64 = 20_000_000_000;
const SOFTWARE_BACKLOG: u64 = 500_000_000;

pub struct Gpu {
    adapter: wgpu::AdapterInfo,
    stream: Stream,
    forms: Cell<Forms>,
}

impl Gpu {
    pub async fn open() -> Result<Gpu, DeviceError> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let power_preference = wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = instance.request_adapter(&options).await.map_err(|_| {
            DeviceError::Unavailable(match cfg!(target_arch = "wasm32") {
                true => "this browser offers no WebGPU adapter".into(),
                false => "no Vulkan, Metal or DirectX 12 adapter was found".into(),
            })
        })?;
        let opened = adapter.request_device(&Default::default()).await;
        let (device, queue) = opened.map_err(|error| DeviceError::Unavailable(error.to_string()))?;

        let adapter = adapter.get_info();
        let (backlog, form) = match adapter.device_type {
            wgpu::DeviceType::Cpu => (SOFTWARE_BACKLOG, Form::BarrierFree),
            _ => (HARDWARE_BACKLOG, Form::Cooperative),
        };
        Ok(Gpu { adapter, stream: Stream::new(device, queue, backlog), forms: Cell::new(Forms::all(form)) })
    }

    pub fn description(&self) -> String {
        let api = match self.adapter.backend {
            wgpu::Backend::BrowserWebGpu => "WebGPU".into(),
            backend => format!("{backend:?}"),
        };
        // Browsers usually withhold the name.
        match self.adapter.name.as_str() {
            "" if self.is_software() => format!("a software {api} adapter"),
            "" => format!("a {api} adapter"),
            name => format!("{name} on {api}"),
        }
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
