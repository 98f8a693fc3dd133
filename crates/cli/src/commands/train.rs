use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde::Serialize;
use thumbwheel_formats::Row;
use thumbwheel_learner::{
    Example, ExportedFile, Groups, HeadReward, Model, Prompt, Reward, Stepper, batches, child_seed,
};
use thumbwheel_model::{FullSpeed, PeftFiles};
use thumbwheel_objectives::{Method, Metrics, Takes};
use thumbwheel_reward::RewardHead;

use crate::input::{Input, SystemPrompt};
use crate::judges::{Patience, RewardCommand};
use crate::model::{Described, ModelArgs};
use crate::numbers;
use crate::output::{Output, count_bar, note};
use crate::training::{TrainingArgs, conclude, describe_metrics, method_names};

/// A step holds the activations of all its replies.
const MAX_REPLIES_A_STEP: usize = 4096;

#[derive(Args)]
pub struct Train {
    /// JSON Lines in one of TRL's shapes; for a method that samples, prompts. `-` reads standard input
    file: PathBuf,
    /// The objective to train with
    #[arg(long, value_name = "NAME", value_parser = method_names())]
    method: String,
    /// Optimiser steps, going through the file as often as it takes. Wins over --epochs
    #[arg(long, value_name = "N", value_parser = numbers::count)]
    steps: Option<usize>,
    /// Passes through the file
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = numbers::count)]
    epochs: usize,
    /// Rows of the file in each step
    #[arg(long, value_name = "ROWS", default_value_t = 4, value_parser = numbers::count)]
    batch_size: usize,
    #[command(flatten)]
    training: TrainingArgs,
    #[command(flatten)]
    system: SystemPrompt,
    #[command(flatten)]
    sampling: SamplingArgs,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Methods that sample")]
struct SamplingArgs {
    /// A folder with a reward head, such as the one that `simulate` writes
    #[arg(long, value_name = "DIR", conflicts_with = "reward_cmd")]
    reward: Option<PathBuf>,
    /// A shell command that reads a line of JSON for each reply and answers {"reward": number}
    #[arg(long, value_name = "CMD")]
    reward_cmd: Option<String>,
    #[command(flatten)]
    patience: Patience,
    /// Replies sampled for each prompt, and compared with each other
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = numbers::within(2..=1024_usize))]
    group_size: usize,
    /// The most tokens in a sampled reply
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = numbers::count)]
    max_tokens: usize,
    /// The temperature to sample at
    #[arg(long, value_name = "T", default_value_t = 0.8, value_parser = numbers::within(0.001..=100.0_f32))]
    temperature: f32,
}

/// What the file's rows have become.
enum Material {
    Examples(Vec<Vec<Example>>),
    Prompts(Vec<Prompt>, Box<dyn Reward>),
}

#[derive(Serialize)]
struct Line<'a> {
    step: usize,
    #[serde(flatten)]
    metrics: &'a Metrics,
}

impl Train {
    pub async fn run(self, output: &Output) -> Result<()> {
        let method = thumbwheel_objectives::method(&self.method)?;
        self.sampling.check(method)?;
        let samples = method.takes == Takes::Prompts;
        let input = if samples { Input::prompts(&self.file) } else { Input::feedback(&self.file) }?;
        let destination = self.training.prepare(method)?;
        let mut described = self.model.describe()?;
        let adapter = self.training.starting_adapter(&mut described, self.model.seed)?;
        let (model, material) = self.load(described, input, method).await?;
        model.policy.set_adapter(&adapter)?;
        let stepper = Stepper::new(model.clone(), method, self.training.lr, self.training.beta)?;

        let mut applied = 0;
        let run = self.take_steps(&stepper, &material, &mut applied, output).await;
        conclude(run, applied > 0, &destination, async || {
            let PeftFiles { config, weights } = model.policy.adapter().await?.to_peft(model.policy.config(), &model.id);
            Ok(vec![
                ExportedFile { name: PeftFiles::WEIGHTS_NAME, bytes: weights },
                ExportedFile { name: PeftFiles::CONFIG_NAME, bytes: config.into_bytes() },
            ])
        })
        .await
    }

    /// The file is read first, so that its faults show before the weights are fetched.
    async fn load(&self, described: Described, input: Input, method: &Method) -> Result<(Model, Material)> {
        let encoder = described.encoder();
        if method.takes != Takes::Prompts {
            let encode =
                |row: Row| encoder.examples(&Row { prompt: self.system.before(row.prompt), ..row }, method.takes);
            let rows = input.usable(encode)?;
            return Ok((described.load().await?, Material::Examples(rows)));
        }
        let prompts = input.usable_prompts(&self.system, &encoder)?;
        let head = self.sampling.reward.as_deref().map(|folder| read_head(folder, &described)).transpose()?;
        let model = described.load().await?;
        let reward: Box<dyn Reward> = match (head, &self.sampling.reward_cmd) {
            (Some(head), _) => Box::new(HeadReward { policy: model.policy.clone(), head }),
            (None, command) => {
                Box::new(RewardCommand::start(command.as_deref().context("no reward")?, &self.sampling.patience)?)
            }
        };
        Ok((model, Material::Prompts(prompts, reward)))
    }

    async fn take_steps(
        &self,
        stepper: &Stepper,
        material: &Material,
        applied: &mut usize,
        output: &Output,
    ) -> Result<()> {
        let (rows, replies_a_row) = match material {
            Material::Examples(rows) => (rows.len(), rows.iter().map(Vec::len).max().unwrap_or(1)),
            Material::Prompts(prompts, _) => (prompts.len(), self.sampling.group_size),
        };
        let replies = self.batch_size.min(rows) * replies_a_row;
        ensure!(
            replies <= MAX_REPLIES_A_STEP,
            "a step of {replies} replies is more than {MAX_REPLIES_A_STEP}. Lower --batch-size"
        );
        let steps = self.steps.unwrap_or(rows.div_ceil(self.batch_size).saturating_mul(self.epochs));
        let (bar, started) = (count_bar("training", steps), std::time::Instant::now());
        for (step, batch) in (1..=steps).zip(batches(rows, self.batch_size, self.model.seed)) {
            let metrics = self.step(stepper, material, step, &batch).await.with_context(|| format!("step {step}"))?;
            match metrics.get("grad_norm") {
                Some(Some(_)) => *applied += 1,
                _ => note(format_args!("step {step} changed nothing: it had no finite gradient")),
            }
            output.print(&Line { step, metrics: &metrics }, || {
                format!("step {step}/{steps}{}", describe_metrics(&metrics))
            })?;
            bar.inc(1);
        }
        ensure!(*applied > 0, "no step had a finite gradient, so there is no adapter to save");
        note(format_args!("{steps} steps took {:.3} s", started.elapsed().as_secs_f64()));
        Ok(())
    }

    async fn step(&self, stepper: &Stepper, material: &Material, step: usize, batch: &[usize]) -> Result<Metrics> {
        Ok(match material {
            Material::Examples(rows) => {
                let examples: Vec<Example> = batch.iter().flat_map(|&row| rows[row].clone()).collect();
                stepper.step(&examples, &FullSpeed).await?
            }
            Material::Prompts(prompts, reward) => {
                let prompts: Vec<Prompt> = batch.iter().map(|&row| prompts[row].clone()).collect();
                let SamplingArgs { group_size: size, max_tokens, temperature, .. } = self.sampling;
                let groups = Groups { size, max_tokens, temperature, seed: child_seed(self.model.seed, step) };
                stepper.step_on_groups(&prompts, &groups, reward.as_ref(), &FullSpeed).await?
            }
        })
    }
}

impl SamplingArgs {
    fn check(&self, Method { name, takes, .. }: &Method) -> Result<()> {
        match (*takes == Takes::Prompts, self.reward.is_some() || self.reward_cmd.is_some()) {
            (true, false) => {
                bail!("{name} samples its own replies, and needs --reward DIR or --reward-cmd CMD to score them")
            }
            (false, true) => {
                bail!("{name} learns from the replies in the file, and has no use for --reward or --reward-cmd")
            }
            _ => Ok(()),
        }
    }
}

fn read_head(folder: &Path, model: &Described) -> Result<RewardHead> {
    let path = folder.join(RewardHead::FILE_NAME);
    let bytes = std::fs::read(&path).with_context(|| format!("cannot read the reward head {}", path.display()))?;
    Ok(RewardHead::from_bytes(&bytes, &model.config)?)
}
