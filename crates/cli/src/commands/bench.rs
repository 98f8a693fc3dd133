use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use serde_json::{Value, json};
use thumbwheel_feedback::{Message, Role};
use thumbwheel_learner::{Example, Model, Stepper};
use thumbwheel_model::{Adapter, AdapterSpec, Counters, FullSpeed, SampleRequest, Sampling, Sequence, Weights, noise};

use crate::input::EVERYDAY_PROMPTS;
use crate::model::ModelArgs;
use crate::numbers;
use crate::output::{Output, count_bar};

const DECODED_TOKENS: usize = 32;
const PREFILLED_TOKENS: usize = 128;
const STEP_REPLIES: usize = 4;
const STEP_REPLY_TOKENS: usize = 40;

#[derive(Args)]
pub struct Bench {
    /// Time only these [default: all]
    #[arg(long, value_enum, value_delimiter = ',')]
    case: Vec<Case>,
    /// Timed runs of each case, after one to warm up. The median is given
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = numbers::within(1..=1000_usize))]
    runs: usize,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Case {
    Decode,
    Prefill,
    Step,
}

struct Timing {
    tokens: usize,
    seconds: f64,
    /// The dispatches and readbacks of one run.
    counts: Option<(u64, u64)>,
}

impl Timing {
    fn rate(&self) -> f64 {
        self.tokens as f64 / self.seconds
    }
}

struct Timer<'a> {
    model: &'a Model,
    runs: usize,
    seed: u64,
}

impl Bench {
    pub async fn run(self, output: &Output) -> Result<()> {
        let mut described = self.model.describe()?;
        let config = &described.config;
        ensure!(config.context > PREFILLED_TOKENS, "bench needs a context of more than {PREFILLED_TOKENS} tokens");
        // The page always runs with an adapter.
        described.adapter.get_or_insert(Adapter::fresh(config, AdapterSpec::new(config, None, None)?, self.model.seed));
        let model = described.load().await?;
        let timer = Timer { model: &model, runs: self.runs, seed: self.model.seed };
        for &case in Case::value_variants().iter().filter(|case| self.case.is_empty() || self.case.contains(case)) {
            match case {
                Case::Decode => {
                    let (one, four) = (timer.decode(1).await?, timer.decode(4).await?);
                    let remark = format!("one reply; {:.1} for four at once", four.rate());
                    timer.report(
                        "decode",
                        &one,
                        json!({"tokens_per_second_4_replies": four.rate()}),
                        &remark,
                        output,
                    )?;
                }
                Case::Prefill => {
                    let remark = format!("a new prompt of {PREFILLED_TOKENS} tokens");
                    timer.report("prefill", &timer.prefill().await?, json!({}), &remark, output)?;
                }
                Case::Step => {
                    let (uncached, replayed) = (timer.step(STEP_REPLIES).await?.seconds, timer.step(1).await?);
                    let cached = "the trunk states and reference log-probs of 3 of the 4 replies";
                    let remark = format!("{:.2} s with {cached} cached; {uncached:.2} s with none", replayed.seconds);
                    timer.report(
                        "step",
                        &replayed,
                        json!({"cached": cached, "seconds_uncached": uncached}),
                        &remark,
                        output,
                    )?;
                }
            }
            if output.is_closed() {
                break;
            }
        }
        Ok(())
    }
}

impl Timer<'_> {
    /// `work` gets the number of the run, and gives the tokens that it went through.
    async fn median(&self, label: &str, mut work: impl AsyncFnMut(usize) -> Result<usize>) -> Result<Timing> {
        let bar = count_bar(label, self.runs + 1);
        let spent = |(before, after): (Counters, Counters)| {
            (after.dispatches - before.dispatches, after.readbacks - before.readbacks)
        };
        let mut timings = Vec::new();
        for run in 0..=self.runs {
            let (before, started) = (self.model.policy.counters(), Instant::now());
            let tokens = work(run).await?;
            let seconds = started.elapsed().as_secs_f64();
            timings.push(Timing { tokens, seconds, counts: before.zip(self.model.policy.counters()).map(spent) });
            bar.inc(1);
        }
        timings[1..].sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        Ok(timings.swap_remove(1 + self.runs / 2))
    }

    /// The engine keeps what it has computed, so work that is meant to be new needs tokens that it has not seen.
    fn new_tokens(&self, number: usize, count: usize) -> Vec<u32> {
        let (key, vocabulary) = (noise::key(self.seed, number), self.model.policy.config().vocabulary as u32);
        (0..count as u32).map(|place| noise::mix(key.wrapping_add(place)) % vocabulary).collect()
    }

    /// Differs from the others from the start of the user's turn.
    fn new_prompt(&self, number: usize) -> Result<Vec<u32>> {
        let question = EVERYDAY_PROMPTS.lines().cycle().nth(number).unwrap_or_default();
        Ok(self.model.prompt(&[Message::new(Role::User, format!("{number}. {question}"))], STEP_REPLY_TOKENS)?)
    }

    /// With no end token, so that every reply has its full length.
    async fn sample(&self, prompt: &[u32], replies: usize, max_tokens: usize, run: usize) -> Result<usize> {
        let request = |reply| SampleRequest { prompt: prompt.to_vec(), seed: (run * replies + reply) as u64 };
        let requests: Vec<_> = (0..replies).map(request).collect();
        let sampling = Sampling {
            temperature: 0.8,
            max_tokens,
            end_tokens: vec![],
            weights: Weights::Committed,
            conversation: false,
        };
        let sampled = self.model.policy.sample(&requests, &sampling, &mut |_, _| true, &FullSpeed).await?;
        Ok(sampled.iter().map(|reply| reply.tokens.len()).sum())
    }

    /// The warm-up leaves the prompt in the KV cache.
    async fn decode(&self, replies: usize) -> Result<Timing> {
        let prompt = self.new_prompt(0)?;
        self.median("decode", async |run| self.sample(&prompt, replies, DECODED_TOKENS, run).await).await
    }

    async fn prefill(&self) -> Result<Timing> {
        let work =
            async |run| self.sample(&self.new_tokens(run, PREFILLED_TOKENS), 1, 1, run).await.map(|_| PREFILLED_TOKENS);
        self.median("prefill", work).await
    }

    /// A `thumbs` step in which `new` of the replies are new. After a thumb, the page takes one with three replayed.
    async fn step(&self, new: usize) -> Result<Timing> {
        let stepper = Stepper::new(self.model.clone(), thumbwheel_objectives::method("thumbs")?, None, None)?;
        let example = |run: usize, place: usize| {
            let batch = (new - 1) * (self.runs + 1) + if place < new { run } else { 0 };
            let number = 1 + batch * STEP_REPLIES + place;
            let sequence =
                Sequence { prompt: self.new_prompt(number)?, reply: self.new_tokens(number, STEP_REPLY_TOKENS) };
            Ok(Example { sequence, label: if place.is_multiple_of(2) { 1.0 } else { -1.0 } })
        };
        let work = async |run| {
            let examples: Vec<_> = (0..STEP_REPLIES).map(|place| example(run, place)).collect::<Result<_>>()?;
            stepper.step(&examples, &FullSpeed).await?;
            Ok(STEP_REPLIES * STEP_REPLY_TOKENS)
        };
        self.median("step", work).await
    }

    fn report(&self, case: &str, timing: &Timing, details: Value, remark: &str, output: &Output) -> Result<()> {
        let (backend, rate, tokens) = (self.model.policy.backend(), timing.rate(), timing.tokens);
        let mut line = json!({
            "case": case, "backend": backend, "tokens_per_second": rate, "tokens": tokens, "seconds": timing.seconds,
        });
        for (name, value) in details.as_object().into_iter().flatten() {
            line[name] = value.clone();
        }
        let mut text = format!("{case:8}{rate:9.1} tokens/s on {backend} ({remark})");
        if let Some((dispatches, readbacks)) = timing.counts.filter(|_| backend == "gpu") {
            let [dispatches, readbacks] = [dispatches, readbacks].map(|count| count as f64 / tokens as f64);
            (line["dispatches_per_token"], line["readbacks_per_token"]) = (dispatches.into(), readbacks.into());
            text += &format!(", {dispatches:.1} dispatches and {readbacks:.2} readbacks a token");
        }
        output.print(&line, || text)
    }
}
