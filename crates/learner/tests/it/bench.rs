//! The benchmark does the work that it is credited with, and leaves a session alone.

use std::cell::Cell;

use async_trait::async_trait;
use pollster::block_on;
use thumbwheel_learner::bench::{Bench, BenchOptions, Timing, Workload};
use thumbwheel_learner::{Model, Result};
use thumbwheel_model::{Error, FullSpeed, Pace};

use crate::{Tab, pocket};

/// Counts slices of work, and cancels after `most`.
struct Slices {
    count: Cell<usize>,
    most: usize,
}

impl Slices {
    fn up_to(most: usize) -> Self {
        Self { count: Cell::new(0), most }
    }
}

#[async_trait(?Send)]
impl Pace for Slices {
    async fn breathe(&self) -> thumbwheel_model::Result<()> {
        self.count.set(self.count.get() + 1);
        if self.count.get() > self.most { Err(Error::Cancelled) } else { Ok(()) }
    }
}

fn small() -> BenchOptions {
    BenchOptions { runs: Some(2), reply_tokens: Some(4), ..Default::default() }
}

fn bench(model: &Model, options: BenchOptions) -> Result<Bench> {
    Bench::new(model.policy.config(), &model.codec, options)
}

/// The timing, and the slices of the warm-up and of each run.
fn slices(workload: Workload, options: BenchOptions) -> (Timing, Vec<usize>) {
    let (model, pace, mut marks) = (pocket("pocket"), Slices::up_to(usize::MAX), Vec::new());
    let bench = bench(&model, options).unwrap();
    let timing = block_on(bench.time(&model, workload, &mut |_| marks.push(pace.count.get()), &pace)).unwrap();
    marks.push(pace.count.get());
    (timing, marks.windows(2).map(|pair| pair[1] - pair[0]).collect())
}

#[test]
fn cpu_learning_goes_on_as_if_nothing_had_been_measured() {
    let [untouched, measured] = [false, true].map(|measures| {
        let mut tab = Tab::new("thumbs");
        tab.teach();
        tab.learn();
        if measures {
            let model = tab.session.model();
            let bench = bench(model, small()).unwrap();
            for &workload in bench.workloads() {
                block_on(bench.time(model, workload, &mut |_| {}, &FullSpeed)).unwrap();
                let stopped = block_on(bench.time(model, workload, &mut |_| {}, &Slices::up_to(5)));
                assert_eq!(stopped.unwrap_err().code(), "aborted");
            }
        }
        tab.teach();
        tab.learn();
        (tab.session.status(), block_on(tab.session.model().policy.adapter()).unwrap())
    });
    assert!(untouched == measured && measured.0.version > 2);
}

#[test]
fn cpu_runs_repeat_new_work_and_skip_what_is_meant_to_be_cached() {
    let long = || BenchOptions { prompt_tokens: Some(400), ..small() };
    for workload in [Workload::Prefill, Workload::StepUncached] {
        let (_, slices) = slices(workload, long());
        assert_eq!(slices[1], slices[2], "{workload:?}");
        assert!(slices[1] >= slices[0], "{workload:?}: {slices:?}");
    }
    for workload in [Workload::Decode, Workload::DecodeFour, Workload::Step] {
        let (_, slices) = slices(workload, long());
        assert!(slices[1] == slices[2] && slices[1] < slices[0], "{workload:?}: {slices:?}");
    }
    let (timing, slices) = slices(Workload::Prefill, BenchOptions { system_tokens: Some(300), ..small() });
    assert_eq!((timing.tokens, timing.prompt_tokens), (128, 428));
    assert!(slices[1] < slices[0], "{slices:?}");
    assert!(timing.seconds_min <= timing.seconds && timing.seconds <= timing.seconds_max);
}

#[test]
fn sizes_that_do_not_fit_are_refused() {
    let model = pocket("pocket");
    let refusal = |options| bench(&model, options).err().map(|error| error.to_string()).unwrap_or_default();
    assert_eq!(refusal(BenchOptions { prompt_tokens: Some(508), ..small() }), "");
    assert!(refusal(BenchOptions { prompt_tokens: Some(509), ..small() }).contains("at least 513 tokens"));
    assert!(refusal(BenchOptions { system_tokens: Some(usize::MAX), ..small() }).contains("has 512"));
    assert!(refusal(BenchOptions { runs: Some(0), ..small() }).contains("at least 1"));
}
