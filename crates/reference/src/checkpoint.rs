//! Reads a model's safetensors files into f32 tensors.

use std::collections::HashMap;

use half::{bf16, f16};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use thumbwheel_model::{DeviceError, Error, ModelConfig, Result};

use crate::device::{Opened, matrix};
use crate::transformer::{Transformer, as_matrix};

pub(crate) fn load(config: ModelConfig, shards: &[&[u8]], opened: &Opened) -> Result<Transformer> {
    let mut stored = HashMap::new();
    for (shard, number) in shards.iter().zip(1..) {
        let corrupt = |error| Error::Corrupt(format!("safetensors file {number} is damaged or cut short: {error}"));
        stored.extend(SafeTensors::deserialize(shard).map_err(corrupt)?.tensors());
    }
    Transformer::new(config, &opened.device, &mut |name, shape| {
        let view = stored.get(name).ok_or_else(|| Error::Corrupt(format!("the weights lack the tensor {name}")))?;
        if view.shape() != shape {
            let found = view.shape();
            return Err(Error::Corrupt(format!("{name} has shape {found:?}, but config.json calls for {shape:?}")));
        }
        let bytes = (shape.iter().product::<usize>() * size_of::<f32>()) as u64;
        if bytes > opened.tensor_limit {
            let (needed, limit) = (bytes >> 20, opened.tensor_limit >> 20);
            let reason = format!("{name} takes {needed} MiB as f32, and this GPU allows a Burn tensor {limit} MiB");
            return Err(DeviceError::OutOfMemory(reason).into());
        }
        Ok(matrix(widen(name, view)?, as_matrix(shape), &opened.device))
    })
}

fn widen(name: &str, view: &TensorView) -> Result<Vec<f32>> {
    let bytes = view.data();
    let values: Vec<f32> = match view.dtype() {
        Dtype::F32 => bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect(),
        Dtype::BF16 => bytes.as_chunks().0.iter().map(|&value| bf16::from_le_bytes(value).to_f32()).collect(),
        Dtype::F16 => bytes.as_chunks().0.iter().map(|&value| f16::from_le_bytes(value).to_f32()).collect(),
        other => {
            return Err(Error::Unsupported(format!("{name} is {other}, and only BF16, F16 and F32 are supported")));
        }
    };
    if values.iter().any(|value| !value.is_finite()) {
        return Err(Error::Corrupt(format!("{name} holds values that are not finite")));
    }
    Ok(values)
}
