//! The GPU at WebGPU's default limits, its reuse of memory, and its faults.

use pollster::block_on;
use thumbwheel_kernels::{
    Activation, Attention, DeviceError, Form, Format, Gpu, HEAD_STATS, Head, HeadState, Kernels, Linear, Lora,
    LoraPair, Norm, Precision, Row,
};

use crate::support::{Device, encode, gpu, seeded, weights};
use crate::table::{Table, log_softmax};

const MIB: usize = 1 << 20;

fn plain<K: Kernels>(weights: &K::Matrix) -> Linear<'_, K> {
    Linear { activation: Activation::Identity, weights, bias: None, lora: None }
}

#[test]
fn a_long_run_of_calls_is_submitted_in_short_jobs() {
    let gpu = gpu(Form::BarrierFree);
    let (one, mut total) = (gpu.upload(&[1.0], 1, 1), gpu.zeros(1, 1));
    (0..1000).for_each(|_| gpu.add_squares(&one, &mut total));
    assert_eq!(block_on(gpu.read(&[&total])).unwrap(), [[1000.0]]);
    let counters = gpu.counters().unwrap();
    assert!(counters.dispatches <= 96 * counters.submissions, "{counters:?}");
}

#[test]
fn a_matrix_past_the_binding_limit_is_split_by_rows() {
    // 128 MiB hold 32,640 of these rows. Only the 50 around that boundary are filled; the rest are zeros.
    let (rows, cols, filled) = (32_761, 1025, 32_620..32_670);
    let (gpu, rng) = (gpu(Form::BarrierFree), &mut seeded(0));
    let values = weights(rng, Format::F32, filled.len(), cols);
    let mut matrix = gpu.matrix(Format::F32, Precision::Published, rows, cols).unwrap();
    gpu.write_rows(&mut matrix, filled.start, &encode(Format::F32, &values.values));
    assert!(gpu.held_bytes() > 128 * MIB);
    let widened = |narrow: &Table| {
        let value = |row, col| if filled.contains(&col) { narrow[(row, col - filled.start)] } else { 0.0 };
        Table::from_fn(narrow.rows, rows, value)
    };

    let tokens = gpu.put(&Table::from_fn(filled.len(), 1, |row, _| (filled.start + row) as f64));
    gpu.assert_holds(&gpu.embed(&matrix, &tokens), &values);

    let (x, bias) = (Table::random(rng, 9, cols, 4.0), Table::random(rng, 1, rows, 1.0));
    let (logits, bias_tensor) = (widened(&x.times_transposed(&values)), gpu.put(&bias));
    let layer = Linear { bias: Some(&bias_tensor), ..plain(&matrix) };
    for count in [1, 9] {
        let expected = logits.pick(0..count).plus(Some(&bias.pick(vec![0; count])));
        gpu.assert_holds(&gpu.linear(&gpu.put(&x.pick(0..count)), &layer, None), &expected);
    }

    let (hidden, target) = (gpu.put(&x.pick([0])), gpu.upload(&[filled.end as f32 - 1.0], 1, 1));
    let head = Head { hidden: &hidden, weights: &matrix, targets: &target, temperature: 1.0 };
    let mut state = HeadState { stats: gpu.zeros(1, HEAD_STATS), expected: Some(gpu.zeros(1, cols)) };
    for start in (0..rows).step_by(gpu.grain().vocabulary) {
        gpu.head_accumulate(&head, start..rows.min(start + gpu.grain().vocabulary), &mut state);
    }
    let logprobs = log_softmax(logits.row(0));
    assert!((gpu.get(&gpu.head_finish(&head, &mut state))[(0, 0)] - logprobs[filled.end - 1]).abs() < 1e-3);
    let d_logits =
        Table::from_fn(1, filled.len(), |_, i| f64::from(i + 1 == filled.len()) - logprobs[filled.start + i].exp());
    gpu.assert_holds(&state.expected.unwrap(), &d_logits.times(&values));

    let d_out = Table::random(rng, 1, filled.len(), 1.0);
    let mut unused = LoraPair { a: gpu.zeros(0, 0), b: gpu.zeros(0, 0) };
    gpu.assert_holds(
        &gpu.linear_backward(&hidden, &layer, &gpu.put(&widened(&d_out)), &mut unused),
        &d_out.times(&values),
    );
}

#[test]
fn more_workgroups_than_one_dimension_holds() {
    let gpu = gpu(Form::Cooperative);
    // A thread a quad, and 64 threads a workgroup.
    let rows = 65_536 * 64 + 77;
    let factors: Vec<f32> = (0..rows).map(|row| (row % 1000) as f32).collect();
    let factors_tensor = gpu.upload(&factors, rows, 1);
    let squares = block_on(gpu.read(&[&gpu.scale_rows(&factors_tensor, &factors_tensor)])).unwrap().remove(0);
    assert!(squares.into_iter().eq(factors.iter().map(|factor| factor * factor)));

    // A workgroup a row.
    let x = Table::from_fn(66_000, 1, |row, _| (row % 7) as f64);
    let weight = gpu.upload(&[2.0], 1, 1);
    let normalised = gpu.activate(&gpu.put(&x), Activation::Norm(Norm { weight: &weight, epsilon: 1.0 }));
    gpu.assert_holds(&normalised, &x.map(|value| 2.0 * value / (value * value + 1.0).sqrt()));
}

#[test]
fn decoding_allocates_nothing_and_takes_five_dispatches_a_block() {
    let gpu = gpu(Form::BarrierFree);
    let matrix = |rows, cols| gpu.matrix(Format::Bf16, Precision::Published, rows, cols).unwrap();
    let [table, qkv, out, gate_up, down] =
        [(50, 32), (64, 32), (32, 32), (96, 32), (32, 48)].map(|(r, c)| matrix(r, c));
    let (gain, rotary, mut cache) = (gpu.zeros(1, 32), gpu.zeros(64, 16), gpu.zeros(64, 32));
    let norm = Activation::Norm(Norm { weight: &gain, epsilon: 1e-5 });
    let spec = Attention { heads: 2, kv_heads: 1, head_dim: 16, rotary: &rotary, qk_norm: None };
    let pair = LoraPair { a: gpu.zeros(8, 32), b: gpu.zeros(8, 32) };

    let mut token = gpu.zeros(1, 2);
    let mut decode = |slot: u32| {
        let layout = gpu.layout(&[Row { position: slot, slot, spans: [0..0, 0..0, 0..slot + 1] }]);
        let x = gpu.embed(&table, &token);
        let mixed = gpu.linear(&x, &Linear { activation: norm, ..plain(&qkv) }, None);
        let lora = Some(Lora { pair: &pair, widths: &[32], scale: 1.0 });
        let x =
            gpu.linear(&gpu.attention(&mixed, &spec, &layout, &mut cache), &Linear { lora, ..plain(&out) }, Some(&x));
        let wide = gpu.linear(&x, &Linear { activation: norm, ..plain(&gate_up) }, None);
        let x = gpu.linear(&wide, &Linear { activation: Activation::SwiGlu, ..plain(&down) }, Some(&x));
        token = gpu.sample(&gpu.linear(&x, &Linear { activation: norm, ..plain(&table) }, None), 1.0, &[slot]);
        if slot % 4 == 3 {
            gpu.get(&token);
        }
    };
    (0..8).for_each(&mut decode);
    let before = gpu.counters().unwrap();
    (8..64).for_each(&mut decode);
    let after = gpu.counters().unwrap();
    assert_eq!(after.allocations, before.allocations);
    // Besides the block: one for LoRA, one to embed, one for the head and two to sample.
    assert_eq!(after.dispatches - before.dispatches, 56 * (5 + 5));
    assert_eq!(after.readbacks - before.readbacks, 14);
}

#[test]
fn a_recycled_upload_is_not_overwritten_early() {
    let gpu = gpu(Form::BarrierFree);
    let copy = |value| gpu.activate(&gpu.upload(&[value as f32], 1, 1), Activation::Identity);
    let copies: Vec<_> = (0..300).map(copy).collect();
    let found = block_on(gpu.read(&copies.iter().collect::<Vec<_>>())).unwrap();
    assert!(found.concat().into_iter().eq((0..300).map(|value| value as f32)));
}

#[test]
fn idle_memory_is_bounded_whatever_the_shapes() {
    let gpu = gpu(Form::BarrierFree);
    for mebibytes in (1..=64).step_by(3) {
        drop(gpu.zeros(mebibytes, MIB / 4));
        drop(gpu.matrix(Format::F32, Precision::Published, 4, MIB).unwrap());
        gpu.get(&gpu.zeros(1, 1));
        assert!(gpu.held_bytes() <= 209 * MIB, "{} MiB are held", gpu.held_bytes() / MIB);
    }
}

#[test]
fn a_tensor_past_the_limit_fails_only_what_depends_on_it() {
    let gpu = gpu(Form::BarrierFree);
    let too_large = gpu.zeros(129, MIB / 4);
    let mut total = gpu.zeros(1, 1);
    gpu.add_squares(&gpu.gather(&too_large, &[0]), &mut total);
    for tensor in [&too_large, &total] {
        let error = block_on(gpu.read(&[tensor])).unwrap_err();
        assert!(matches!(&error, DeviceError::OutOfMemory(cause) if cause.starts_with("129 MiB")), "{error}");
    }
    assert!(matches!(block_on(gpu.read(&[&gpu.zeros(1 << 30, 1 << 30)])), Err(DeviceError::OutOfMemory(_))));
    assert!(matches!(gpu.matrix(Format::F32, Precision::Published, 1, 64 * MIB), Err(DeviceError::OutOfMemory(_))));
    drop(total);
    gpu.assert_holds(&gpu.zeros(1, 1), &Table::zeros(1, 1));
}

#[test]
fn a_lost_device_is_an_error_that_says_why() {
    let fail_reading = |gpu: &Gpu| block_on(gpu.read(&[&gpu.zeros(2, 2)])).unwrap_err();
    let fail_settling = |gpu: &Gpu| {
        let settle = |_| block_on(gpu.settle()).map(|()| drop(gpu.zeros(1, 1))).err();
        (0..10_000).find_map(settle).expect("settling waits sooner or later")
    };
    for fail in [fail_reading, fail_settling] {
        let gpu = gpu(Form::BarrierFree);
        let kept = gpu.zeros(2, 2);
        gpu.get(&kept);
        gpu.destroy();
        assert_eq!(fail(&gpu).to_string(), "the GPU device was lost: it was destroyed");
        assert!(matches!(block_on(gpu.read(&[&kept])), Err(DeviceError::Lost(_))));
        assert!(matches!(block_on(gpu.choose_forms(Precision::Published)), Err(DeviceError::Lost(_))));
    }
}

#[test]
fn empty_tensors_read_as_empty() {
    let gpu = gpu(Form::BarrierFree);
    let none = gpu.gather(&gpu.zeros(2, 3), &[]);
    assert_eq!(block_on(gpu.read(&[&none, &gpu.upload(&[], 0, 5)])).unwrap(), [[]; 2]);
    assert!(block_on(gpu.read(&[])).unwrap().is_empty());
}
