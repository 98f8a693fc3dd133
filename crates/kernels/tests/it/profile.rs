//! The GPU's time by kernel.

use pollster::block_on;
use thumbwheel_kernels::{Activation, Form, Kernels, Linear};

use crate::support::{Device, FORMS, INT8, Weights, gpu, seeded};
use crate::table::Table;

/// Only the extended form's device has timestamp queries. The others wait for each dispatch.
#[test]
fn a_profile_counts_each_kernel_and_changes_no_result() {
    for (form, name) in FORMS.into_iter().zip(["barrier-free", "cooperative", "subgroup"]) {
        let (gpu, rng) = (gpu(form), &mut seeded(0));
        let weights = Weights::random(rng, INT8, 32, 48);
        let matrix = gpu.put_matrix(&weights);
        let layer = Linear { activation: Activation::Identity, weights: &matrix, bias: None, lora: None };
        let rows = Table::random(rng, 300, 48, 1.0);

        drop(gpu.zeros(1, 1));
        gpu.start_profile();
        // More than one submission holds, each with an upload that must not be recycled early.
        let run = |row| {
            let out = gpu.linear(&gpu.put(&rows.pick([row])), &layer, None);
            if row < 20 || form != Form::Extended {
                block_on(gpu.settle()).unwrap();
            }
            out
        };
        let outs: Vec<_> = (0..rows.rows).map(run).collect();
        let found = block_on(gpu.read(&outs.iter().collect::<Vec<_>>())).unwrap().concat();
        drop(gpu.zeros(2, 4));
        let profile = block_on(gpu.finish_profile()).unwrap();

        gpu.assert_holds(&gpu.upload(&found, 300, 32), &rows.times_transposed(&weights.kept()));
        let counts: Vec<_> = profile.iter().map(|time| (&time.name[..], time.calls, time.bytes, time.flops)).collect();
        let matvec = format!("matvec int8 1 × 48→32, {name}");
        let (bytes, flops) = (32 * (48 + 4) + 4 * (48 + 32), 2 * 48 * 32);
        assert_eq!(counts, [(&matvec[..], 300, 300 * bytes, 300 * flops), ("add add, barrier-free", 1, 32, 0)]);
        assert!(profile[0].seconds > 0.0, "{profile:?}");
        assert_eq!(block_on(gpu.finish_profile()).unwrap(), []);
    }
}
