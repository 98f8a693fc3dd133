//! Decodes a batch of replies over a KV cache. Tokens are picked on the host.

use thumbwheel_model::{Error, OnToken, Pace, Result, SampleRequest, Sampled, Sampling, noise};

use crate::attention::Cache;
use crate::device::{indices, read_one};
use crate::lora::Lora;
use crate::transformer::Transformer;

impl Transformer {
    pub async fn sample(
        &self,
        requests: &[SampleRequest],
        sampling: &Sampling,
        lora: Option<&Lora>,
        on_token: OnToken<'_>,
        pace: &dyn Pace,
    ) -> Result<Vec<Sampled>> {
        let mut replies = vec![Sampled::default(); requests.len()];
        if sampling.max_tokens == 0 {
            return Ok(replies);
        }
        pace.breathe().await?;

        // A prompt that several requests have is read once.
        let (mut prompts, mut copies): (Vec<&[u32]>, Vec<usize>) = Default::default();
        for request in requests {
            let known = prompts.iter().position(|prompt| *prompt == request.prompt);
            copies.push(known.unwrap_or(prompts.len()));
            prompts.extend(known.is_none().then_some(request.prompt.as_slice()));
        }
        let mut cache = Cache::default();
        let ends = prompts.iter().map(|prompt| prompt.len() - 1).enumerate();
        let mut states = self.forward(&prompts, lora, &mut cache).at(ends);
        states = states.select(0, indices(copies.iter().copied(), &self.device));
        cache.keep(&copies, &self.device);

        // The request that each row of the cache serves.
        let mut serving: Vec<usize> = (0..requests.len()).collect();
        loop {
            let logits = read_one(self.logits(states)).await?;
            let (mut rows, mut tokens) = (Vec::new(), Vec::new());
            for (row, (logits, &index)) in logits.chunks(self.config.vocabulary).zip(&serving).enumerate() {
                let (request, reply) = (&requests[index], &mut replies[index]);
                let (token, logprob) =
                    pick(logits, sampling.temperature, noise::key(request.seed, reply.tokens.len()))?;
                reply.tokens.push(token);
                reply.logprobs.push(logprob);
                reply.finished = sampling.end_tokens.contains(&token);
                let room = sampling.max_tokens.min(self.config.context - request.prompt.len());
                if on_token(index, token) && !reply.finished && reply.tokens.len() < room {
                    rows.push(row);
                    tokens.push(token);
                }
            }
            if rows.is_empty() {
                return Ok(replies);
            }
            if rows.len() < serving.len() {
                cache.keep(&rows, &self.device);
                serving = rows.iter().map(|&row| serving[row]).collect();
            }
            pace.breathe().await?;
            let inputs: Vec<&[u32]> = tokens.chunks(1).collect();
            states = self.forward(&inputs, lora, &mut cache).at((0..inputs.len()).map(|row| (row, 0)));
        }
    }
}

/// A token and its log-prob. The largest logit after adding Gumbel noise is an exact draw from the softmax.
fn pick(logits: &[f32], temperature: f32, key: u32) -> Result<(u32, f32)> {
    if logits.iter().any(|logit| !logit.is_finite()) {
        return Err(Error::Corrupt(
            "the model's logits are not finite: its weights or its adapter are too large".into(),
        ));
    }
    let greedy = temperature == 0.0;
    let divisor = if greedy { 1.0 } else { f64::from(temperature) };
    let largest = f64::from(logits.iter().copied().fold(f32::MIN, f32::max));
    let scaled: Vec<f64> = logits.iter().map(|&logit| (f64::from(logit) - largest) / divisor).collect();

    let (mut token, mut best) = (0, f64::NEG_INFINITY);
    for (candidate, logit) in (0..).zip(&scaled) {
        let score = if greedy { *logit } else { logit + f64::from(noise::gumbel(key, candidate)) };
        if score > best {
            (token, best) = (candidate, score);
        }
    }
    let log_total = scaled.iter().map(|logit| logit.exp()).sum::<f64>().ln();
    Ok((token, (scaled[token as usize] - log_total) as f32))
}
