//! Opening one of Burn's devices, and moving numbers to and from it.

use burn::tensor::{Device, Int, Tensor, TensorData, Transaction};
use thumbwheel_model::{DeviceError, Error, Hardware, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BurnDevice {
    /// Plain f32, on one thread.
    Cpu,
    #[cfg(feature = "wgpu")]
    Wgpu,
}

#[derive(Clone)]
pub struct Opened {
    pub(crate) device: Device,
    /// The most bytes that one tensor may have.
    pub(crate) tensor_limit: u64,
    pub hardware: Hardware,
}

impl BurnDevice {
    pub async fn open(self) -> Result<Opened> {
        match self {
            Self::Cpu => {
                let hardware = Hardware { name: "burn-flex".into(), software: false };
                Ok(Opened { device: Device::flex(), tensor_limit: u64::MAX, hardware })
            }
            #[cfg(feature = "wgpu")]
            Self::Wgpu => crate::gpu::open().await,
        }
    }
}

pub(crate) fn matrix(values: Vec<f32>, shape: [usize; 2], device: &Device) -> Tensor<2> {
    Tensor::from_data(TensorData::new(values, shape), device)
}

pub(crate) fn indices(values: impl IntoIterator<Item = usize>, device: &Device) -> Tensor<1, Int> {
    let values: Vec<i32> = values.into_iter().map(|value| value as i32).collect();
    let shape = [values.len()];
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// Reads all of `tensors` in one round trip. This is where a fault of the device shows.
pub(crate) async fn read(tensors: Vec<Tensor<2>>) -> Result<Vec<Vec<f32>>> {
    fn failed(error: impl std::fmt::Display) -> Error {
        DeviceError::Failed(error.to_string()).into()
    }
    let transaction =
        tensors.into_iter().map(Tensor::without_autodiff).fold(Transaction::default(), Transaction::register);
    let data = transaction.execute_async().await.map_err(failed)?;
    data.into_iter().map(|data| data.try_into_vec().map_err(failed)).collect()
}

pub(crate) async fn read_one(tensor: Tensor<2>) -> Result<Vec<f32>> {
    Ok(read(vec![tensor]).await?.concat())
}
