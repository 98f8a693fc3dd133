//! Catches a driver that computes wrong values and reports no error.

use super::Gpu;
use crate::{
    Activation, AdamStep, Attention, AttentionPass, Cpu, DeviceError, Format, HEAD_STATS, Head, HeadState, Kernels,
    Linear, Lora, LoraPair, Moments, Norm, Precision, Row, noise,
};

const TOLERANCE: f32 = 2e-3;
const HEAD_DIM: usize = 16;
/// Two heads of q, one of k and one of v. It is the vocabulary too.
const QKV: usize = 4 * HEAD_DIM;
const HIDDEN: usize = 2 * HEAD_DIM;

fn values(seed: u32, count: usize) -> Vec<f32> {
    (0..count as u32).map(|index| noise::uniform(seed, index) - 0.5).collect()
}

/// Takes `rows` tokens through a toy block and back. Returns each stage's name and result.
async fn trial<K: Kernels>(device: &K, rows: usize) -> Result<Vec<(&'static str, Vec<f32>)>, DeviceError> {
    let random = |seed, rows, cols| device.upload(&values(seed, rows * cols), rows, cols);
    let mut weights = device.matrix(Format::Bf16, Precision::Published, QKV, HIDDEN)?;
    let packed = values(0, QKV * HIDDEN).into_iter().flat_map(|value| half::bf16::from_f32(value).to_le_bytes());
    device.write_rows(&mut weights, 0, &packed.collect::<Vec<u8>>());
    let ids: Vec<u32> = (0..rows as u32).collect();
    let tokens = device.upload(&ids.iter().map(|&id| id as f32).collect::<Vec<_>>(), rows, 1);
    let x = device.embed(&weights, &tokens);

    let (gain, pair) = (random(1, 1, HIDDEN), LoraPair { a: random(2, 4, HIDDEN), b: random(3, 2, QKV) });
    let activation = Activation::Norm(Norm { weight: &gain, epsilon: 1e-5 });
    let lora = Lora { pair: &pair, widths: &[HIDDEN, HIDDEN], scale: 2.0 };
    let layer = Linear { activation, weights: &weights, bias: None, lora: Some(lora) };
    let qkv = device.linear(&x, &layer, None);
    let gated = device.activate(&qkv, Activation::SwiGlu);
    let sampled = device.sample(&qkv, 0.7, &ids);

    let rotary = random(4, rows, HEAD_DIM);
    let spec = Attention { heads: 2, kv_heads: 1, head_dim: HEAD_DIM, rotary: &rotary, qk_norm: None };
    let row = |&id: &u32| Row { position: id, slot: id, spans: [0..0, 0..0, 0..id + 1] };
    let layout = device.layout(&ids.iter().map(row).collect::<Vec<_>>());
    let [mut cache, mut d_cache] = [(); 2].map(|()| device.zeros(rows, HIDDEN));
    let out = device.attention(&qkv, &spec, &layout, &mut cache);

    let head = Head { hidden: &out, weights: &weights, targets: &tokens, temperature: 1.0 };
    let mut state = HeadState { stats: device.zeros(rows, HEAD_STATS), expected: Some(device.zeros(rows, HIDDEN)) };
    device.head_accumulate(&head, 0..QKV, &mut state);
    let logprobs = device.head_finish(&head, &mut state);
    let d_out = state.expected.expect("it was asked for");

    let pass = AttentionPass { qkv: &qkv, spec: &spec, layout: &layout, cache: &cache, out: &out };
    let d_qkv = device.attention_backward(&pass, &d_out, &mut d_cache);
    let mut d_lora = LoraPair { a: device.zeros(4, HIDDEN), b: device.zeros(2, QKV) };
    let d_h = device.linear_backward(&x, &layer, &d_qkv, &mut d_lora);
    let d_x = device.activate_backward(&x, activation, &d_h, None);

    let mut moments = Moments { first: device.zeros(2, QKV), second: device.zeros(2, QKV) };
    // A large epsilon, or the step would magnify the rounding of a gradient near zero.
    let step = AdamStep {
        learning_rate: 0.5,
        beta1: 0.9,
        beta2: 0.99,
        epsilon: 0.1,
        first_correction: 0.1,
        second_correction: 0.01,
        gradient_scale: 1.0,
    };
    let stepped = device.adam(&pair.b, &d_lora.b, &mut moments, &step);

    let (names, tensors): (Vec<_>, Vec<_>) = [
        ("the embedding", &x),
        ("a linear layer", &qkv),
        ("SwiGLU", &gated),
        ("sampling", &sampled),
        ("attention", &out),
        ("log-probs", &logprobs),
        ("the gradient of log-probs", &d_out),
        ("the gradient of attention", &d_qkv),
        ("the gradient of a linear layer", &d_x),
        ("the gradient of LoRA", &d_lora.a),
        ("the optimiser", &stepped),
    ]
    .into_iter()
    .unzip();
    Ok(names.into_iter().zip(device.read(&tensors).await?).collect())
}

impl Gpu {
    /// Compares the forms in use with the CPU's kernels, on few rows and on many.
    pub async fn self_test(&self) -> Result<(), DeviceError> {
        for rows in [1, 11] {
            let expected = trial(&Cpu::new(), rows).await?;
            for ((stage, found), (_, expected)) in trial(self, rows).await?.into_iter().zip(expected) {
                let agrees =
                    |(found, expected): &(f32, f32)| (found - expected).abs() <= TOLERANCE * (1.0 + expected.abs());
                if let Some((found, expected)) = found.into_iter().zip(expected).find(|pair| !agrees(pair)) {
                    let cause = format!("its self-test gave {found} in {stage}, where the CPU gives {expected}");
                    return Err(DeviceError::Failed(cause));
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure_with(right: &'static str, wrong: &'static str) -> String {
        let gpu = pollster::block_on(Gpu::open()).unwrap();
        gpu.stream.pipelines.borrow_mut().miscompile = Some((right, wrong));
        pollster::block_on(gpu.self_test()).unwrap_err().to_string()
    }

    #[test]
    fn a_wrong_result_is_caught_and_named() {
        let message = failure_with("own * rotary[at] +", "own * rotary[at] -");
        assert!(message.contains("in attention, where the CPU gives"), "{message}");
    }

    #[test]
    fn a_shader_that_does_not_compile_is_an_error() {
        let message = failure_with("fn sigmoid", "fn misspelt");
        assert!(message.starts_with("the GPU failed") && message.contains("sigmoid"), "{message}");
    }
}
