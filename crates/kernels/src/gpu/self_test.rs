//! Catches a driver that computes wrong values and reports no error.

use super::Gpu;
use super::weights::Matrix;
use crate::int8::{Quantized, quantize};
use crate::{
    Activation, AdamStep, Attention, AttentionPass, Cpu, DeviceError, Format, HEAD_STATS, Head, HeadState, Kernels,
    Linear, Lora, LoraPair, Moments, Norm, Precision, Row, noise,
};

const TOLERANCE: f32 = 2e-3;
/// The default model's sizes, which give every lane work and cut a tiled product into shares.
const HEADS: usize = 9;
const HEAD_DIM: usize = 64;
const HIDDEN: usize = HEADS * HEAD_DIM;
/// With one head of k and one of v. It is the vocabulary too.
const QKV: usize = HIDDEN + 2 * HEAD_DIM;
/// Slots in the cache before the rows' own: more than a tile of them.
const PAST: u32 = 270;

fn values(seed: u32, count: usize) -> Vec<f32> {
    (0..count as u32).map(|index| noise::uniform(seed, index) - 0.5).collect()
}

/// The same weights for both devices. The CPU gets int8 ones widened, so it rounds nothing more.
fn both_weights(gpu: &Gpu, cpu: &Cpu, precision: Precision) -> Result<(Matrix, <Cpu as Kernels>::Matrix), DeviceError> {
    let narrow = |value: f32| (((value / 4.0).to_bits() >> 16) as u16).to_le_bytes();
    let packed: Vec<u8> = values(0, QKV * HIDDEN).into_iter().flat_map(narrow).collect();
    let mut ours = gpu.matrix(Format::Bf16, precision, QKV, HIDDEN)?;
    gpu.write_rows(&mut ours, 0, &packed);

    let wide = match precision {
        Precision::Published => Format::Bf16.decode(&packed),
        Precision::Int8 => {
            let Quantized { values, scales } = quantize(Format::Bf16, &packed, HIDDEN);
            values.iter().enumerate().map(|(index, &value)| f32::from(value) * scales[index / HIDDEN]).collect()
        }
    };
    let mut theirs = cpu.matrix(Format::F32, Precision::Published, QKV, HIDDEN)?;
    cpu.write_rows(&mut theirs, 0, bytemuck::cast_slice(&wide));
    Ok((ours, theirs))
}

/// Takes `rows` tokens through a toy block and back. Returns each stage's name and result.
async fn trial<K: Kernels>(
    device: &K,
    weights: &K::Matrix,
    rows: usize,
) -> Result<Vec<(&'static str, Vec<f32>)>, DeviceError> {
    let random = |seed, rows, cols| device.upload(&values(seed, rows * cols), rows, cols);
    let ids: Vec<u32> = (0..rows as u32).collect();
    let tokens = device.upload(&ids.iter().map(|&id| id as f32).collect::<Vec<_>>(), rows, 1);
    let x = device.embed(weights, &tokens);

    let (gain, pair) = (random(1, 1, HIDDEN), LoraPair { a: random(2, 4, HIDDEN), b: random(3, 2, QKV) });
    let activation = Activation::Norm(Norm { weight: &gain, epsilon: 1e-5 });
    let lora = Lora { pair: &pair, widths: &[HIDDEN, QKV - HIDDEN], scale: 0.5 };
    let layer = Linear { activation, weights, bias: None, lora: Some(lora) };
    let qkv = device.linear(&x, &layer, None);
    let gated = device.activate(&qkv, Activation::SwiGlu);
    let gated_layer = Linear { activation: Activation::SwiGlu, weights, bias: None, lora: None };
    let from_gated = device.linear(&random(6, rows, 2 * HIDDEN), &gated_layer, Some(&qkv));
    let sampled = device.sample(&qkv, 0.7, &ids);

    let rotary = random(4, rows, HEAD_DIM);
    let spec = Attention { heads: HEADS, kv_heads: 1, head_dim: HEAD_DIM, rotary: &rotary, qk_norm: None };
    let row = |&id: &u32| Row { position: id, slot: PAST + id, spans: [0..PAST, 0..0, PAST..PAST + id + 1] };
    let layout = device.layout(&ids.iter().map(row).collect::<Vec<_>>());
    let slots = PAST as usize + rows;
    let (mut cache, mut d_cache) = (random(5, slots, 2 * HEAD_DIM), device.zeros(slots, 2 * HEAD_DIM));
    let out = device.attention(&qkv, &spec, &layout, &mut cache);

    let head = Head { hidden: &out, weights, targets: &tokens, temperature: 1.0 };
    let mut state = HeadState { stats: device.zeros(rows, HEAD_STATS), expected: Some(device.zeros(rows, HIDDEN)) };
    device.head_accumulate(&head, 0..QKV, &mut state);
    let logprobs = device.head_finish(&head, &mut state);
    let d_out = state.expected.expect("it was asked for");

    let pass = AttentionPass { qkv: &qkv, spec: &spec, layout: &layout, cache: &cache, out: &out };
    let d_qkv = device.attention_backward(&pass, &d_out, &mut d_cache);
    let mut d_lora = LoraPair { a: device.zeros(4, HIDDEN), b: device.zeros(2, QKV) };
    let d_h = device.linear_backward(&x, &layer, &d_qkv, &mut d_lora);
    let d_x = device.activate_backward(&x, activation, &d_h, None);

    let mut squares = device.zeros(1, 1);
    device.add_squares(&d_lora.a, &mut squares);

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
        ("a gated linear layer", &from_gated),
        ("sampling", &sampled),
        ("attention", &out),
        ("log-probs", &logprobs),
        ("the gradient of log-probs", &d_out),
        ("the gradient of attention", &d_qkv),
        ("the gradient of a linear layer", &d_x),
        ("the gradient of LoRA", &d_lora.a),
        ("the gradient's norm", &squares),
        ("the optimiser", &stepped),
    ]
    .into_iter()
    .unzip();
    Ok(names.into_iter().zip(device.read(&tensors).await?).collect())
}

impl Gpu {
    /// Compares the forms in use with the CPU's kernels, on few rows and on many.
    pub async fn self_test(&self, precision: Precision) -> Result<(), DeviceError> {
        let cpu = Cpu::new();
        let (ours, theirs) = both_weights(self, &cpu, precision)?;
        for rows in [1, 11] {
            let expected = trial(&cpu, &theirs, rows).await?;
            for ((stage, found), (_, expected)) in trial(self, &ours, rows).await?.into_iter().zip(expected) {
                // Sums cancel, so the error of a small value is that of a typical one.
                let typical = (expected.iter().map(|value| value * value).sum::<f32>() / expected.len() as f32).sqrt();
                let agrees = |(found, expected): &(f32, f32)| {
                    (found - expected).abs() <= TOLERANCE * (typical.min(1.0) + expected.abs())
                };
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

    use crate::{Form, Forms};

    fn failure_with(form: Form, precision: Precision, right: &'static str, wrong: &'static str) -> String {
        let gpu = pollster::block_on(Gpu::open()).unwrap();
        gpu.set_forms(Forms::all(form));
        gpu.stream.pipelines.borrow_mut().miscompile = Some((right, wrong));
        pollster::block_on(gpu.self_test(precision)).unwrap_err().to_string()
    }

    #[test]
    fn a_wrong_result_is_caught_and_named() {
        for (form, precision, right, wrong, stage) in [
            (Form::BarrierFree, Precision::Published, "own * rotary[at] +", "own * rotary[at] -", "attention"),
            (Form::BarrierFree, Precision::Int8, "bitcast<vec4i>", "bitcast<vec4u>", "the embedding"),
            (Form::Extended, Precision::Published, "subgroupAdd(share.sums[r])", "share.sums[r]", "a linear layer"),
        ] {
            let message = failure_with(form, precision, right, wrong);
            assert!(message.contains(&format!("in {stage}, where the CPU gives")), "{message}");
        }
    }

    #[test]
    fn a_shader_that_does_not_compile_is_an_error() {
        let message = failure_with(Form::BarrierFree, Precision::Published, "fn sigmoid", "fn misspelt");
        assert!(message.starts_with("the GPU failed") && message.contains("sigmoid"), "{message}");
    }

    #[test]
    fn it_passes_in_every_form_on_a_matrix_that_is_split_by_rows() {
        let gpu = Gpu { slab_bytes: 250_000, ..pollster::block_on(Gpu::open()).unwrap() };
        for precision in [Precision::Published, Precision::Int8] {
            assert!(gpu.matrix(Format::Bf16, precision, QKV, HIDDEN).unwrap().slabs(0..QKV).count() > 1);
            for form in [Form::BarrierFree, Form::Cooperative, Form::Extended] {
                gpu.set_forms(Forms::all(form));
                pollster::block_on(gpu.self_test(precision)).unwrap();
            }
        }
    }
}
