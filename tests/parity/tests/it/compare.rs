//! Comparisons that say how far apart two results are, and that no NaN or missing value can pass.

use std::thread;

use thumbwheel_model::{Adapter, Projection, TokenScores};

#[track_caller]
fn assert_within(what: &str, errors: impl IntoIterator<Item = f32>, tolerance: f32) {
    let worst = errors.into_iter().map(f32::abs).max_by(f32::total_cmp).expect("there is something to compare");
    println!("{}: {what}: {worst:.1e}", thread::current().name().unwrap_or_default());
    assert!(worst <= tolerance, "{what}: off by {worst:e}, and {tolerance:e} is allowed");
}

/// The largest difference between any two values.
#[track_caller]
pub fn assert_rows_close(what: &str, ours: &[Vec<f32>], theirs: &[Vec<f32>], tolerance: f32) {
    let lengths = |rows: &[Vec<f32>]| rows.iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!(lengths(ours), lengths(theirs), "{what}: lengths");
    assert_within(what, ours.iter().flatten().zip(theirs.iter().flatten()).map(|(x, y)| x - y), tolerance);
}

/// The worst matrix, by the norm of its error over its own: a small matrix cannot hide behind a large one.
#[track_caller]
pub fn assert_adapters_close(what: &str, ours: &Adapter, theirs: &Adapter, tolerance: f32) {
    assert_eq!((ours.spec, ours.values().count()), (theirs.spec, theirs.values().count()), "{what}: shape");
    let mut errors = vec![];
    for (block, (our_block, their_block)) in (ours.spec.first_block..).zip(ours.blocks.iter().zip(&theirs.blocks)) {
        for ((projection, x), y) in Projection::ALL.iter().zip(our_block).zip(their_block) {
            for (name, x, y) in [("A", &x.a, &y.a), ("B", &x.b, &y.b)] {
                let distance = norm(x.iter().zip(y).map(|(x, y)| x - y));
                let error = distance / norm(y.iter().copied()).max(f32::MIN_POSITIVE);
                errors.push((error.abs(), format!("{what} ({name} of {projection:?} in block {block})")));
            }
        }
    }
    let (error, place) = errors.into_iter().max_by(|x, y| x.0.total_cmp(&y.0)).unwrap();
    assert_within(&place, [error], tolerance);
}

/// What training did, which is far smaller than the weights that it did it to.
pub fn change(before: &Adapter, mut after: Adapter) -> Adapter {
    values_mut(&mut after).zip(before.values()).for_each(|(after, before)| *after -= before);
    after
}

pub fn values_mut(adapter: &mut Adapter) -> impl Iterator<Item = &mut f32> {
    adapter.blocks.iter_mut().flatten().flat_map(|weights| weights.a.iter_mut().chain(&mut weights.b))
}

pub fn logprobs(scores: &[TokenScores]) -> Vec<Vec<f32>> {
    column(scores, |scores| &scores.logprobs)
}

pub fn column<Row, Value: Clone>(rows: &[Row], field: impl Fn(&Row) -> &Value) -> Vec<Value> {
    rows.iter().map(|row| field(row).clone()).collect()
}

fn norm(values: impl Iterator<Item = f32>) -> f32 {
    values.map(|value| value * value).sum::<f32>().sqrt()
}
