//! One reaction's update. It depends on the seed and on the log up to that reaction, never on the clock.

use std::rc::Rc;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use thumbwheel_model::{Pace, Sequence, TokenScores, Weights};
use thumbwheel_objectives::{Metrics, Takes};
use web_time::Instant;

use super::chat::DEFAULT_TEMPERATURE;
use super::replay::Verdicts;
use super::{ReplyChange, Session, TokenChange, Update};
use crate::model::child_seed;
use crate::step::{REWARDS_LEFT_OUT, mean};
use crate::{Example, Groups, HeadReward, Prompt, Result, Reward, Stepper};

const GROUP_SIZE: usize = 4;
/// Sampled replies may be as long as the rated ones, within these bounds.
const GROUP_TOKENS: (usize, usize) = (16, 64);
const REPLAYED_REACTIONS: usize = 512;
const KEPT_UPDATES: usize = 500;

enum Plan {
    Batches(Vec<Vec<Example>>),
    Groups(Vec<(Vec<Prompt>, Groups)>),
    Nothing(String),
}

/// The steps that were taken, and why if there were none.
#[derive(Default)]
struct Outcome {
    steps: Vec<Metrics>,
    note: Option<String>,
}

impl Session {
    /// Learns the oldest reaction that is waiting, if there is one. On an error the last version stands, and the
    /// reaction goes on waiting. `reward` takes the reward head's place for methods that sample.
    pub async fn learn(&self, reward: Option<&dyn Reward>, pace: &dyn Pace) -> Result<Option<Update>> {
        let Some(known) = self.up_to_next() else { return Ok(None) };
        let result = self.update(&known, reward, pace).await;
        if result.is_err() {
            self.model.policy.set_adapter(&self.progress.borrow().adapter)?;
        }
        result.map(Some)
    }

    /// The reactions that may be replayed, oldest first, and then the oldest one that is waiting.
    fn up_to_next(&self) -> Option<Vec<usize>> {
        let log = self.log.borrow();
        let own =
            |numbers| log.standing_among(&self.model.id, numbers).filter_map(|(number, own)| own.then_some(number));
        let next = own(self.progress.borrow().learnt.map_or(0, |number| number + 1)..usize::MAX).next()?;
        let mut known: Vec<usize> = own(0..next + 1).rev().take(REPLAYED_REACTIONS).collect();
        known.reverse();
        Some(known)
    }

    /// Learns the last of `known`.
    async fn update(&self, known: &[usize], reward: Option<&dyn Reward>, pace: &dyn Pace) -> Result<Update> {
        let (started, number, policy) = (Instant::now(), known[known.len() - 1], &self.model.policy);
        let stepper = self.stepper.borrow().clone();
        let outcome = self.carry_out(&stepper, self.plan(&stepper, known), number, reward, pace).await?;
        let applied = outcome.steps.iter().any(|step| step.get("grad_norm").is_some_and(Option::is_some));

        let mut metrics = averaged(&outcome.steps);
        let (mut changes, mut adapter) = (Vec::new(), None);
        if applied {
            metrics.insert("steps".into(), Some(outcome.steps.len() as f64));
            let (ids, sequences) = self.replies_of(number);
            // The engine has kept the first step's own scores, and the reference's, so as a rule only `after` is work.
            let score = |weights| policy.score(&sequences, weights, 1.0, pace);
            let (before, after) = (score(Weights::Committed).await?, score(Weights::Working).await?);
            if stepper.method.takes != Takes::Prompts {
                metrics.insert("kl".into(), kl_estimate(&before, &score(Weights::Base).await?));
            }
            for (index, reply) in ids.into_iter().enumerate() {
                let moves =
                    after[index].logprobs.iter().zip(&before[index].logprobs).map(|(after, before)| after - before);
                let pieces = self.model.codec.pieces(&sequences[index].reply).into_iter();
                let tokens = pieces.zip(moves).map(|(text, change)| TokenChange { text, change }).collect();
                changes.push(ReplyChange { reply, tokens });
            }
            adapter = Some(policy.adapter().await?);
        }

        pace.breathe().await?;
        // No await from here on: chat sees the new weights and the new number together.
        let mut progress = self.progress.borrow_mut();
        if let Some(adapter) = adapter {
            policy.commit();
            (progress.adapter, progress.version) = (Rc::new(adapter), progress.version + 1);
        }
        let update = Update {
            version: progress.version,
            reaction: self.log.borrow().reaction(number).id.clone(),
            method: stepper.method.name.into(),
            metrics,
            changes,
            note: outcome
                .note
                .or_else(|| (!applied).then(|| "The gradient was not finite, so nothing changed.".into())),
            seconds: started.elapsed().as_secs_f64(),
        };
        progress.learnt = Some(number);
        progress.history.push(update.clone());
        let surplus = progress.history.len().saturating_sub(KEPT_UPDATES);
        progress.history.drain(..surplus);
        Ok(update)
    }

    fn plan(&self, stepper: &Stepper, known: &[usize]) -> Plan {
        let (log, model) = (self.log.borrow(), &self.model);
        let verdicts = Verdicts::of(&log, known);
        if !verdicts.has_fresh() {
            return Plan::Nothing(match log.judgements(known[known.len() - 1]).is_empty() {
                true => "Comments and marked spans are kept, but no method learns from them yet.".into(),
                false => "The two replies are the same, so there is nothing to prefer.".into(),
            });
        }
        let mut rng = Pcg64::seed_from_u64(child_seed(!self.options.seed, self.progress.borrow().version as usize));
        let (draw, if_empty): (fn(_, _, &mut Pcg64) -> Vec<Example>, _) = match stepper.method.takes {
            Takes::Ratings => (Verdicts::ratings, "found no rated reply that fits the model's context"),
            Takes::Demonstrations => (Verdicts::demonstrations, "learns only from replies that you like"),
            Takes::Pairs => (Verdicts::paired, "needs a reply that you like and one that you don't"),
            Takes::Prompts => {
                let max_tokens = verdicts.longest_reply().clamp(GROUP_TOKENS.0, GROUP_TOKENS.1);
                let draw = |_| {
                    let groups =
                        Groups { size: GROUP_SIZE, max_tokens, temperature: DEFAULT_TEMPERATURE, seed: rng.random() };
                    (verdicts.prompts(&mut rng), groups)
                };
                return Plan::Groups((0..stepper.method.steps_per_reaction).map(draw).collect());
            }
        };
        let batches: Vec<_> =
            (0..stepper.method.steps_per_reaction).map(|_| draw(&verdicts, model, &mut rng)).collect();
        match batches.iter().any(Vec::is_empty) {
            true => Plan::Nothing(format!("Nothing changed: {} {if_empty}.", stepper.method.name)),
            false => Plan::Batches(batches),
        }
    }

    async fn carry_out(
        &self,
        stepper: &Stepper,
        plan: Plan,
        number: usize,
        reward: Option<&dyn Reward>,
        pace: &dyn Pace,
    ) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        match plan {
            Plan::Nothing(note) => outcome.note = Some(note),
            Plan::Batches(batches) => {
                for batch in batches {
                    outcome.steps.push(timed(stepper.step(&batch, pace)).await?);
                }
            }
            Plan::Groups(steps) => {
                let head = if reward.is_none() { self.head(Some(number), pace).await? } else { None };
                let head = head.map(|head| HeadReward { policy: self.model.policy.clone(), head });
                let Some(reward) = reward.or(head.as_ref().map(|head| head as &dyn Reward)) else {
                    let name = stepper.method.name;
                    let note = format!(
                        "Nothing changed: {name} needs a reward model, which takes a liked and a disliked reply."
                    );
                    return Ok(Outcome { steps: Vec::new(), note: Some(note) });
                };
                for (prompts, groups) in steps {
                    outcome.steps.push(timed(stepper.step_on_groups(&prompts, &groups, reward, pace)).await?);
                }
                let left_out: f64 = outcome.steps.iter().filter_map(|metrics| metrics[REWARDS_LEFT_OUT]).sum();
                outcome.note = (left_out > 0.0)
                    .then(|| format!("{left_out} replies were left out: their reward was not a finite number."));
            }
        }
        Ok(outcome)
    }

    /// The ids and tokens of the replies that a reaction is about.
    fn replies_of(&self, number: usize) -> (Vec<String>, Vec<Sequence>) {
        let log = self.log.borrow();
        let with_tokens = |id: &String| Some((id.clone(), self.model.logged_sequence(log.reply(id)?).ok()?));
        log.reaction(number).verdict.replies().into_iter().filter_map(with_tokens).unzip()
    }
}

async fn timed(step: impl Future<Output = Result<Metrics>>) -> Result<Metrics> {
    let started = Instant::now();
    let mut metrics = step.await?;
    metrics.insert("step_seconds".into(), Some(started.elapsed().as_secs_f64()));
    Ok(metrics)
}

fn averaged(steps: &[Metrics]) -> Metrics {
    let average = |name: &String| (name.clone(), mean(steps.iter().filter_map(|step| *step.get(name)?)));
    steps.iter().flat_map(Metrics::keys).map(average).collect()
}

/// The drift from the base model, in nats a token (Schulman's k3). It is taken on the replies just rated, before they
/// are learnt, since those are fresh samples; replayed ones have been pushed up or down on purpose.
fn kl_estimate(policy: &[TokenScores], base: &[TokenScores]) -> Option<f64> {
    let logprobs = policy.iter().zip(base).flat_map(|(policy, base)| policy.logprobs.iter().zip(&base.logprobs));
    mean(logprobs.map(|(policy, base)| f64::from(base - policy).min(20.0)).map(|ratio| ratio.exp_m1() - ratio))
}
