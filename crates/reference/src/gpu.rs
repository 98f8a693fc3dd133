//! Sets up burn-wgpu, which Burn lets a process do only once.

use burn::tensor::Device;
use burn::tensor::wgpu::wgpu::DeviceType;
use thumbwheel_model::{DeviceError, Hardware, Result};

use crate::Opened;

#[cfg(not(target_arch = "wasm32"))]
pub async fn open() -> Result<Opened> {
    static GPU: std::sync::LazyLock<Result<Opened>> = std::sync::LazyLock::new(|| pollster::block_on(set_up()));
    GPU.clone()
}

/// A worker opens one model at a time, so no second call comes while the first waits.
#[cfg(target_arch = "wasm32")]
pub async fn open() -> Result<Opened> {
    static GPU: std::sync::OnceLock<Opened> = std::sync::OnceLock::new();
    if let Some(opened) = GPU.get() {
        return Ok(opened.clone());
    }
    let opened = set_up().await?;
    Ok(GPU.get_or_init(|| opened).clone())
}

async fn set_up() -> Result<Opened> {
    let unavailable = |error| DeviceError::Unavailable(format!("burn-wgpu found none ({error})"));
    let (device, setup) = Device::wgpu_options().init_with_setup_async().await.map_err(unavailable)?;
    let (adapter, limits) = (setup.adapter.get_info(), setup.device.limits());
    let software = adapter.device_type == DeviceType::Cpu;
    // Browsers usually withhold the name.
    let name = match adapter.name.as_str() {
        "" if software => "a software WebGPU adapter",
        "" => "a WebGPU adapter",
        name => name,
    };
    let tuning = if cfg!(feature = "tuned") { "with fusion and autotune" } else { "without fusion or autotune" };
    Ok(Opened {
        device,
        tensor_limit: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
        hardware: Hardware { name: format!("{name}, through burn-wgpu {tuning}"), software },
    })
}
