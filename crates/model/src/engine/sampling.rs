//! Samples many replies at once: each step reads the weights once for all of them.

use thumbwheel_kernels::{Kernels, Linear, noise};

use super::batch::Chunk;
use super::kv_cache::KvCache;
use super::packing::{Packing, Place, runs};
use super::{Engine, Version, require_finite};
use crate::{Error, OnToken, Pace, Result, SampleRequest, Sampled, Sampling, Sequence};

/// Past this, a step is bound by arithmetic rather than by reading weights, and a wider one gains nothing.
const MOST_REPLIES: usize = 32;
/// Dividing logits by less than this could overflow, and picks what greedy would.
const LEAST_TEMPERATURE: f32 = 1e-5;

/// Replies that are sampled together.
struct Wave<'a, K: Kernels> {
    requests: &'a [SampleRequest],
    sampling: &'a Sampling,
    version: &'a Version<K>,
    packing: Packing,
    cache: KvCache<K>,
    replies: Vec<Sampled>,
}

impl<K: Kernels> Engine<K> {
    pub(super) async fn sample_all(
        &self,
        requests: &[SampleRequest],
        sampling: &Sampling,
        on_token: OnToken<'_>,
        pace: &dyn Pace,
    ) -> Result<Vec<Sampled>> {
        if !(sampling.temperature >= 0.0 && sampling.temperature.is_finite()) {
            return Err(Error::InvalidInput(format!(
                "the temperature must be 0 or more, not {}",
                sampling.temperature
            )));
        }
        if sampling.max_tokens == 0 {
            return Err(Error::InvalidInput("max_tokens must be at least 1".into()));
        }
        requests.iter().try_for_each(|request| self.config.check_prompt(&request.prompt))?;
        let room = |prompt: &[u32]| sampling.max_tokens.min(self.config.context - prompt.len());
        let shapes: Vec<_> =
            requests.iter().map(|request| (request.prompt.as_slice(), room(&request.prompt))).collect();

        let version = &self.version(sampling.weights);
        let kept_cache = &self.caches[usize::from(sampling.conversation)];
        let mut replies = Vec::new();
        for run in runs(&shapes, MOST_REPLIES, self.config.context * 3 / 2) {
            let packing = Packing::new(&shapes[run.clone()]);
            // Out of its cell while it changes: if this call is cancelled, no half-written cache is left behind.
            let cache = self.cache_for(kept_cache.take(), version, packing.slots);
            let empty = vec![Sampled::default(); run.len()];
            let mut wave = Wave { requests: &requests[run.clone()], sampling, version, packing, cache, replies: empty };
            self.prefill(&mut wave.cache, wave.requests, &wave.packing, version, pace).await?;
            self.decode(&mut wave, &mut |index, token| on_token(run.start + index, token), pace).await?;
            self.remember(&mut wave).await?;
            kept_cache.set(Some(wave.cache));
            replies.extend(wave.replies);
        }
        Ok(replies)
    }

    async fn decode(&self, wave: &mut Wave<'_, K>, on_token: OnToken<'_>, pace: &dyn Pace) -> Result<()> {
        let mut live: Vec<usize> = (0..wave.requests.len()).collect();
        while !live.is_empty() {
            let picks = self.decode_steps(wave, &live, pace).await?;
            let mut going_on = Vec::new();
            for (row, index) in live.into_iter().enumerate() {
                let (reply, room) = (&mut wave.replies[index], wave.packing.paths[index].reply_slots().len());
                let wanted = picks.iter().all(|step| {
                    let token = step[2 * row] as u32;
                    reply.tokens.push(token);
                    reply.logprobs.push(step[2 * row + 1]);
                    reply.finished = wave.sampling.end_tokens.contains(&token);
                    on_token(index, token) && !reply.finished
                });
                going_on.extend((wanted && reply.tokens.len() < room).then_some(index));
            }
            live = going_on;
        }
        Ok(())
    }

    /// A few more tokens for each `live` reply, with one readback for them all.
    async fn decode_steps(&self, wave: &mut Wave<'_, K>, live: &[usize], pace: &dyn Pace) -> Result<Vec<Vec<f32>>> {
        let kernels = &self.kernels;
        // Live replies are all equally long.
        let done = wave.replies[live[0]].tokens.len();
        let room = live.iter().map(|&index| wave.packing.paths[index].reply_slots().len() - done);
        let steps = room.fold(self.budgets.grain.tokens_per_read, usize::min);
        let temperature = Some(wave.sampling.temperature).filter(|&value| value >= LEAST_TEMPERATURE).unwrap_or(0.0);
        let head = Linear { activation: self.final_norm(), weights: self.weights.head(), bias: None, lora: None };

        let latest = |&index: &usize| wave.replies[index].tokens.last().or(wave.requests[index].prompt.last());
        let latest: Vec<f32> = live.iter().filter_map(latest).map(|&token| token as f32).collect();
        let mut picks = vec![kernels.upload(&latest, live.len(), 1)];
        for step in done..done + steps {
            let place =
                |&sequence: &usize| Place { sequence, position: wave.requests[sequence].prompt.len() - 1 + step };
            let chunk = Chunk::new(kernels, &wave.packing, &live.iter().map(place).collect::<Vec<_>>());
            let x = self.feed(&mut wave.cache, &picks[step - done], &chunk, wave.version, pace).await?;
            let keys: Vec<u32> = live.iter().map(|&index| noise::key(wave.requests[index].seed, step)).collect();
            picks.push(kernels.sample(&kernels.linear(&x, &head, None), temperature, &keys));
        }
        let picks = self.read_all(&picks[1..]).await?;
        picks.iter().try_for_each(|step| require_finite(step))?;
        Ok(picks)
    }

    /// Keeps what training and reward heads will ask for, and notes what the cache now holds.
    async fn remember(&self, wave: &mut Wave<'_, K>) -> Result<()> {
        let (trunk, features) = wave.cache.taps.split_first().expect("the trunk always has a tap");
        let mut wanted = Vec::new();
        for (path, reply) in wave.packing.paths.iter().zip(&wave.replies) {
            let path = path.ended_after(reply.tokens.len());
            wanted.push(self.whole_states(trunk, &path));
            wanted.extend(features.iter().map(|tap| self.pooled_states(tap, &path)));
        }
        let values = self.read_all(&wanted).await?;
        for ((request, reply), values) in
            wave.requests.iter().zip(&wave.replies).zip(values.chunks(wave.cache.taps.len()))
        {
            let sequence = Sequence { prompt: request.prompt.clone(), reply: reply.tokens.clone() };
            self.trunk_memo.put(&sequence, trunk.depth as u32, values[0].as_slice().into());
            if !features.is_empty() {
                self.feature_memo.put(&sequence, 0, values[1..].concat().into());
            }
        }
        let fed = &wave.replies[0].tokens[..wave.replies[0].tokens.len() - 1];
        wave.cache.tokens = [&wave.requests[0].prompt, fed].concat();
        Ok(())
    }
}
