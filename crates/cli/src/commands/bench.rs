use anyhow::Result;
use clap::{Args, ValueEnum};
use indicatif::DecimalBytes;
use serde_json::{Value, json};
use thumbwheel_learner::bench::{self, BenchCase, BenchOptions, DEFAULT_RUNS, Timing, Workload};
use thumbwheel_model::{FullSpeed, Hardware};

use crate::model::ModelArgs;
use crate::numbers;
use crate::output::{Output, count_bar, note};

#[derive(Args)]
pub struct Bench {
    /// Time only these [default: all]
    #[arg(long, value_enum, value_delimiter = ',')]
    case: Vec<Case>,
    /// Timed runs of each case, after one to warm up. The median is given, with the fastest and the slowest
    #[arg(long, value_name = "N", default_value_t = DEFAULT_RUNS, value_parser = numbers::within(1..=1000_usize))]
    runs: usize,
    /// The length of each prompt. For decode, it is already in the cache [default: a short question; 128 for prefill]
    #[arg(long, value_name = "N", value_parser = numbers::count)]
    prompt_tokens: Option<usize>,
    /// The length of each reply [default: 32 for decode, 40 for a step]
    #[arg(long, value_name = "N", value_parser = numbers::count)]
    reply_tokens: Option<usize>,
    /// The replies in a step [default: 4]
    #[arg(long, value_name = "N", value_parser = numbers::within(1..=1000_usize))]
    replies: Option<usize>,
    /// A system prompt before every prompt. The warm-up reads it, and its tokens are not counted
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,
    /// The same, with this many made-up tokens
    #[arg(long, value_name = "N", value_parser = numbers::count, conflicts_with = "system")]
    system_tokens: Option<usize>,
    /// Also give the time of each kernel, from one more run
    #[arg(long)]
    profile: bool,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Case {
    Decode,
    Prefill,
    Step,
}

impl From<&Case> for BenchCase {
    fn from(case: &Case) -> Self {
        match case {
            Case::Decode => Self::Decode,
            Case::Prefill => Self::Prefill,
            Case::Step => Self::Step,
        }
    }
}

impl Bench {
    pub async fn run(self, output: &Output) -> Result<()> {
        let mut described = self.model.describe()?;
        let options = BenchOptions {
            cases: (!self.case.is_empty()).then(|| self.case.iter().map(BenchCase::from).collect()),
            runs: Some(self.runs),
            prompt_tokens: self.prompt_tokens,
            reply_tokens: self.reply_tokens,
            replies: self.replies,
            system_tokens: self.system_tokens,
            system: self.system,
            profile: self.profile,
            adapter: described.adapter.take(),
            seed: self.model.seed,
        };
        let bench = bench::Bench::new(&described.config, &described.codec, options)?;
        let model = described.load().await?;
        let report = Report {
            output,
            backend: model.policy.backend(),
            hardware: model.policy.hardware(),
            weights: self.model.weights(),
            runs: self.runs,
            replayed: bench.replayed(),
        };
        report.heading(&model.id)?;

        for workloads in bench.workloads().chunk_by(|one, other| one.case() == other.case()) {
            let mut timings = Vec::new();
            for &workload in workloads {
                let bar = count_bar(&name(workload), bench.passes());
                timings
                    .push(bench.time(&model, workload, &mut |done| bar.set_position(done as u64), &FullSpeed).await?);
            }
            report.case(&timings)?;
            timings.iter().try_for_each(|timing| report.profile(timing))?;
            if self.profile && timings[0].kernels.is_empty() {
                note(format_args!("--backend {} gives no profile: it runs no kernels of ours", report.backend));
            }
            if output.is_closed() {
                break;
            }
        }
        Ok(())
    }
}

fn name(workload: Workload) -> String {
    json!(workload).as_str().unwrap_or_default().to_owned()
}

struct Report<'a> {
    output: &'a Output,
    backend: &'static str,
    hardware: Hardware,
    weights: &'static str,
    runs: usize,
    replayed: (usize, usize),
}

impl Report<'_> {
    fn threads(&self) -> Option<usize> {
        (self.backend == "cpu").then(rayon::current_num_threads)
    }

    fn heading(&self, model: &str) -> Result<()> {
        let Self { backend, hardware: Hardware { name, software }, weights, runs, .. } = self;
        if *software {
            note("This adapter is simulated in software, on the CPU. Its times are not a GPU's.");
        }
        if self.output.is_json() {
            return Ok(());
        }
        let threads = self.threads().map(|threads| format!("; threads: {threads}")).unwrap_or_default();
        let kind = if *software { "; software, not a GPU" } else { "" };
        self.output.write(&format!(
            "{model} with {weights} weights, on {backend} ({name}{threads}{kind})\n\
             Timed runs: {runs}. Each time is the median, then the fastest and the slowest.\n\n"
        ))
    }

    /// One line of JSON for a case and its variant, or a line of text for each.
    fn case(&self, timings: &[Timing]) -> Result<()> {
        let (main, variant) = (&timings[0], &timings[timings.len() - 1]);
        let mut line = json!({
            "case": main.name.case(), "backend": self.backend, "tokens_per_second": main.tokens_per_second,
            "tokens": main.tokens, "prompt_tokens": main.prompt_tokens,
        });
        add_seconds(&mut line, "seconds", main);
        match main.name.case() {
            BenchCase::Decode => {
                line["tokens_per_second_4_replies"] = variant.tokens_per_second.into();
                add_seconds(&mut line, "seconds_4_replies", variant);
            }
            BenchCase::Prefill => {}
            BenchCase::Step => {
                line["cached"] = self.cached().into();
                add_seconds(&mut line, "seconds_uncached", variant);
            }
        }
        if main.gpu_bytes.is_some() {
            line["dispatches_per_token"] = main.dispatches_per_token.into();
            line["readbacks_per_token"] = main.readbacks_per_token.into();
            line["allocations"] = main.allocations.into();
            line["gpu_bytes"] = main.gpu_bytes.max(variant.gpu_bytes).into();
        }
        line["runs"] = self.runs.into();
        line["device"] = self.hardware.name.as_str().into();
        line["software"] = self.hardware.software.into();
        line["threads"] = self.threads().into();
        line["weights"] = self.weights.into();
        self.output.print(&line, || timings.iter().map(|timing| self.text(timing)).collect::<Vec<_>>().join("\n"))
    }

    fn cached(&self) -> String {
        match self.replayed {
            (replayed @ 1.., replies) if self.backend != "burn" => {
                format!("the trunk states and reference log-probs of {replayed} of the {replies} replies")
            }
            _ => "nothing".into(),
        }
    }

    fn text(&self, timing: &Timing) -> String {
        let Timing { tokens, prompt_tokens, seconds, seconds_min, seconds_max, tokens_per_second, .. } = timing;
        let (replayed, replies) = self.replayed;
        let step = |new| format!("{replies} × {} tokens after prompts of {prompt_tokens}, {new} new", tokens / replies);
        let work = match timing.name {
            Workload::Decode => format!("{tokens} tokens after {prompt_tokens}"),
            Workload::DecodeFour => format!("4 × {} tokens after {prompt_tokens}", tokens / 4),
            Workload::Prefill => format!("{tokens} new tokens in a prompt of {prompt_tokens}"),
            Workload::Step => step(replies - replayed),
            Workload::StepUncached => step(replies),
        };
        let mut text = format!(
            "{:16}{tokens_per_second:9.1} tokens/s {seconds:8.3} s ({seconds_min:.3} to {seconds_max:.3})  {work}",
            name(timing.name)
        );
        if let (Some(dispatches), Some(readbacks), Some(allocations), Some(bytes)) =
            (timing.dispatches_per_token, timing.readbacks_per_token, timing.allocations, timing.gpu_bytes)
        {
            text += &format!(
                "\n{:18}{dispatches:.1} dispatches and {readbacks:.2} readbacks a token; buffers made: {allocations}; \
                 held: {}",
                "",
                DecimalBytes(bytes)
            );
        }
        text
    }

    fn profile(&self, timing: &Timing) -> Result<()> {
        let total: f64 = timing.kernels.iter().map(|kernel| kernel.seconds).sum();
        let title = format!("kernels of {}", name(timing.name));
        let width = timing.kernels.iter().map(|kernel| kernel.name.len()).fold(title.len(), usize::max);
        let lines_for_people = !timing.kernels.is_empty() && !self.output.is_json();
        if lines_for_people {
            self.output.write(&format!("\n  {title:width$}   calls        ms   share     GB/s  GFLOP/s\n"))?;
        }
        for kernel in &timing.kernels {
            // A kernel can be quicker than the device's clock.
            let over = |amount: f64, seconds: f64| if seconds > 0.0 { amount / seconds } else { 0.0 };
            let share = over(kernel.seconds, total);
            let [bytes, flops] = [kernel.bytes, kernel.flops].map(|amount| over(amount as f64 / 1e9, kernel.seconds));
            let line = json!({
                "profile": timing.name, "kernel": kernel.name, "calls": kernel.calls, "seconds": kernel.seconds,
                "share": share, "gb_per_second": bytes, "gflop_per_second": flops,
            });
            self.output.print(&line, || {
                let (name, calls, ms, percent) = (&kernel.name, kernel.calls, 1e3 * kernel.seconds, 100.0 * share);
                format!("  {name:width$} {calls:7} {ms:9.2} {percent:6.1}% {bytes:8.2} {flops:8.2}")
            })?;
        }
        if lines_for_people {
            let (sum, run) = (1e3 * total, 1e3 * timing.seconds);
            self.output.write(&format!("  {:width$} {sum:17.2}, against {run:.2} for a timed run\n\n", "all"))?;
        }
        Ok(())
    }
}

fn add_seconds(line: &mut Value, field: &str, timing: &Timing) {
    for (suffix, seconds) in [("", timing.seconds), ("_min", timing.seconds_min), ("_max", timing.seconds_max)] {
        line[format!("{field}{suffix}")] = seconds.into();
    }
}
