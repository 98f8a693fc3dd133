//! The reward head, fitted from the log when it is asked for, and what it and the policy say of a reply.

use thumbwheel_feedback::{Message, Role, Verdict};
use thumbwheel_model::{Pace, Sequence, Weights};
use thumbwheel_reward::{Evidence, RewardHead};

use super::replay::{Rated, Verdicts};
use super::{ReplyState, Score, Session};
use crate::{Error, Result};

/// Fitting does not pause, and at this size it is over before anyone would notice.
const FITTED_REACTIONS: usize = 256;

pub(super) struct Fitted {
    reactions: Vec<usize>,
    head: Option<RewardHead>,
}

/// What the verdicts say of the rows that `row` finds for them.
fn evidence(verdicts: &Verdicts, mut row: impl FnMut(&Rated) -> Option<usize>) -> Vec<Evidence> {
    let mut evidence = Vec::new();
    for rated in &verdicts.singles {
        evidence.extend(row(rated).map(|row| Evidence::Rated { row, weight: rated.weight }));
    }
    for [chosen, rejected] in verdicts.pairs.iter().rev().take(FITTED_REACTIONS) {
        evidence
            .extend(row(chosen).zip(row(rejected)).map(|(chosen, rejected)| Evidence::Preferred { chosen, rejected }));
    }
    evidence
}

impl Session {
    /// The latest reactions to any model, up to number `last` if given.
    fn head_reactions(&self, last: Option<usize>) -> Vec<usize> {
        let log = self.log.borrow();
        let standing = log.standing_among(&self.model.id, 0..last.map_or(usize::MAX, |last| last + 1));
        let mut numbers: Vec<_> = standing.rev().map(|(number, _)| number).take(FITTED_REACTIONS).collect();
        numbers.reverse();
        numbers
    }

    pub(super) fn can_fit_head(&self) -> bool {
        RewardHead::can_fit(&evidence(&Verdicts::of(&self.log.borrow(), &self.head_reactions(None)), |_| Some(0)))
    }

    pub(super) async fn head(&self, last: Option<usize>, pace: &dyn Pace) -> Result<Option<RewardHead>> {
        let reactions = self.head_reactions(last);
        if let Some(fitted) = self.fitted.borrow().as_ref().filter(|fitted| fitted.reactions == reactions) {
            return Ok(fitted.head.clone());
        }
        let mut sequences = Vec::new();
        let evidence = evidence(&Verdicts::of(&self.log.borrow(), &reactions), |rated| {
            sequences.push(rated.sequence(&self.model)?);
            Some(sequences.len() - 1)
        });
        if !RewardHead::can_fit(&evidence) {
            return Ok(None);
        }
        let head = RewardHead::fit(&self.model.policy.features(&sequences, pace).await?, &evidence);
        self.fitted.replace(Some(Fitted { reactions, head: head.clone() }));
        Ok(head)
    }

    async fn rewards(&self, sequences: &[Sequence], pace: &dyn Pace) -> Result<Vec<f32>> {
        match self.head(None, pace).await? {
            Some(head) => Ok(head.probabilities(self.model.policy.as_ref(), sequences, pace).await?),
            None => Ok(Vec::new()),
        }
    }

    /// Scores the last of `messages` as a finished reply.
    pub async fn score(&self, messages: &[Message], pace: &dyn Pace) -> Result<Score> {
        let Some((reply, before)) = messages.split_last().filter(|(last, _)| last.role == Role::Assistant) else {
            return Err(Error::Input("the last message must be the assistant's: that is the one scored".into()));
        };
        let sequence = [self.model.sequence(before, &reply.content, true)?];
        let logprobs = self.model.policy.score(&sequence, Weights::Committed, 1.0, pace).await?.remove(0).logprobs;
        Ok(Score { logprobs, reward: self.rewards(&sequence, pace).await?.pop() })
    }

    /// What the log says of those of `ids` that it knows. It takes no work of the model, so there are no rewards.
    pub fn standing(&self, ids: &[String]) -> Vec<ReplyState> {
        let (log, progress) = (self.log.borrow(), self.progress.borrow());
        let state = |id: &String| {
            let mut changes = progress.history.iter().rev().flat_map(|update| &update.changes);
            ReplyState {
                id: id.clone(),
                rating: log
                    .standing_on(id)
                    .find(|reaction| matches!(reaction.verdict, Verdict::Rating { .. }))
                    .cloned(),
                comparison: log.standing_on(id).find(|reaction| reaction.verdict.is_comparison()).cloned(),
                reward: None,
                change: changes.find(|change| &change.reply == id).map(|change| change.tokens.clone()),
            }
        };
        ids.iter().filter(|id| log.reply(id).is_some()).map(state).collect()
    }

    pub async fn inspect(&self, ids: &[String], pace: &dyn Pace) -> Result<Vec<ReplyState>> {
        let with_tokens = |id| Some((id, self.model.logged_sequence(self.log.borrow().reply(id)?).ok()?));
        let (scored, sequences): (Vec<&str>, Vec<_>) = ids.iter().map(String::as_str).filter_map(with_tokens).unzip();
        let rewards = self.rewards(&sequences, pace).await?;
        let mut states = self.standing(ids);
        for state in &mut states {
            state.reward = scored.iter().zip(&rewards).find_map(|(&id, &reward)| (id == state.id).then_some(reward));
        }
        Ok(states)
    }
}
