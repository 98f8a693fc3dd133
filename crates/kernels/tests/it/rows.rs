//! The small operations: moving rows, embedding, pooling and the optimiser.

use rand::Rng;
use rand::seq::SliceRandom;
use thumbwheel_kernels::{AdamStep, Kernels, Moments, Precision};

use crate::support::{Device, FORMATS, Pcg64, Weights, for_cases, row_count, size};
use crate::table::{Table, dot, rms_norm};

fn any_table(rng: &mut Pcg64) -> Table {
    let (rows, cols) = (row_count(rng), size(rng, [1..=9, 60..=70, 570..=580]));
    Table::random(rng, rows, cols, 2.0)
}

fn as_ids(rows: &[usize]) -> Vec<u32> {
    rows.iter().map(|&row| row as u32).collect()
}

fn gather_scatter_and_scale(device: &impl Kernels) {
    for_cases(16, |_, rng| {
        let table = any_table(rng);
        let mut tensor = device.put(&table);
        let repeated: Vec<_> = (0..row_count(rng)).map(|_| rng.random_range(0..table.rows)).collect();
        device.assert_within(0.0, &device.gather(&tensor, &as_ids(&repeated)), &table.pick(repeated));

        let factors = Table::random(rng, table.rows, 1, 2.0);
        let scaled = Table::from_fn(table.rows, table.cols, |row, col| table[(row, col)] * factors[(row, 0)]);
        device.assert_holds(&device.scale_rows(&tensor, &device.put(&factors)), &scaled);

        let mut distinct: Vec<_> = (0..table.rows).collect();
        distinct.shuffle(rng);
        distinct.truncate(table.rows.div_ceil(2));
        let source = Table::random(rng, distinct.len(), table.cols, 2.0);
        device.scatter(&device.put(&source), &mut tensor, &as_ids(&distinct));
        let after = |row| distinct.iter().position(|&r| r == row).map_or(table.row(row), |i| source.row(i)).to_vec();
        device.assert_within(0.0, &tensor, &Table::from_rows((0..table.rows).map(after)));
    });
}

fn embedding(device: &impl Kernels) {
    for_cases(27, |seed, rng| {
        let precision = if seed < 18 { Precision::Published } else { Precision::Int8 };
        let (format, vocabulary, width) = (FORMATS[seed % 3], rng.random_range(1..300), size(rng, [1..=9, 60..=70]));
        let table = Weights::random(rng, (format, precision), vocabulary, width);
        // Tokens come alone, or beside their log-probs.
        let rows = row_count(rng);
        let tokens = Table::from_fn(rows, 1 + seed % 2, |_, _| rng.random_range(0..vocabulary) as f64);
        let found = device.embed(&device.put_matrix(&table), &device.put(&tokens));
        // A GPU may flush f16's subnormals.
        device.assert_within(5e-4, &found, &table.kept().pick((0..rows).map(|row| tokens[(row, 0)] as usize)));
    });
}

fn pooling(device: &impl Kernels) {
    for_cases(16, |seed, rng| {
        // Small states make the epsilon count.
        let states = any_table(rng).map(|value| if seed % 2 == 0 { value } else { value / 1024.0 });
        let start = rng.random_range(0..states.rows);
        let rows = start..rng.random_range(start..states.rows) + 1;
        let scaled = Table::from_rows(rows.clone().map(|row| rms_norm(states.row(row), &vec![1.0; states.cols], 1e-6)));
        let mean = Table::from_fn(1, scaled.rows, |_, _| 1.0 / scaled.rows as f64).times(&scaled);
        let expected = Table::from_rows([[mean.row(0), scaled.row(scaled.rows - 1)].concat()].into_iter());
        device.assert_holds(&device.pool(&device.put(&states), rows), &expected);
    });
}

fn squares_add_up(device: &impl Kernels) {
    let (mut total, mut expected) = (device.zeros(1, 1), Table::zeros(1, 1));
    for_cases(8, |_, rng| {
        let table = any_table(rng);
        device.add_squares(&device.put(&table), &mut total);
        expected[(0, 0)] += dot(&table.values, &table.values);
        device.assert_holds(&total, &expected);
    });
}

fn three_steps_of_adam(device: &impl Kernels) {
    for_cases(6, |_, rng| {
        let mut parameter = any_table(rng);
        let (rows, cols) = (parameter.rows, parameter.cols);
        let (mut first, mut second) = (Table::zeros(rows, cols), Table::zeros(rows, cols));
        let mut moments = Moments { first: device.zeros(rows, cols), second: device.zeros(rows, cols) };
        let mut tensor = device.put(&parameter);
        for count in 1..=3 {
            let (learning_rate, beta1, beta2, epsilon, scale) = (0.25, 0.875f64, 0.96875f64, 0.015625, 0.5);
            let corrections = [beta1, beta2].map(|beta| 1.0 - beta.powi(count));
            let step = AdamStep {
                learning_rate: learning_rate as f32,
                beta1: beta1 as f32,
                beta2: beta2 as f32,
                epsilon: epsilon as f32,
                first_correction: corrections[0] as f32,
                second_correction: corrections[1] as f32,
                gradient_scale: scale as f32,
            };
            let gradient = Table::random(rng, rows, cols, 1.0);
            let stepped = device.adam(&tensor, &device.put(&gradient), &mut moments, &step);
            device.assert_holds(&tensor, &parameter);

            for (i, g) in gradient.values.iter().map(|g| g * scale).enumerate() {
                first.values[i] = beta1 * first.values[i] + (1.0 - beta1) * g;
                second.values[i] = beta2 * second.values[i] + (1.0 - beta2) * g * g;
                let (m, v) = (first.values[i] / corrections[0], second.values[i] / corrections[1]);
                parameter.values[i] -= learning_rate * m / (v.sqrt() + epsilon);
            }
            device.assert_holds(&stepped, &parameter);
            device.assert_holds(&moments.first, &first);
            device.assert_holds(&moments.second, &second);
            tensor = stepped;
        }
    });
}

on_every_backend!(gather_scatter_and_scale, embedding, pooling, squares_add_up, three_steps_of_adam);
