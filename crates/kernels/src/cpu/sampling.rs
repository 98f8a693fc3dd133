//! Gumbel-max sampling.

use std::f32::consts::LN_2;

use super::Cpu;
use super::profile::{Work, timer};
use crate::noise;

/// Tokens that are ruled out together, in a loop that the compiler vectorises.
const BLOCK: usize = 64;

impl Cpu {
    /// The token and its log-prob.
    pub(super) fn sample_row(&self, logits: &[f32], temperature: f32, key: u32) -> [f32; 2] {
        let _timing = timer(|| Work::moving("sample", logits.len()));
        let sharpness = if temperature > 0.0 { temperature.recip() } else { 1.0 };
        let terms = self.routines.softmax_terms(&mut logits.to_vec(), sharpness, f32::MIN);
        let token = match temperature > 0.0 {
            true => self.routines.noisy_winner(logits, sharpness, terms.shift, key),
            false => logits.iter().position(|&logit| logit == terms.shift).unwrap_or(0),
        };
        [token as f32, logits[token] * sharpness - terms.shift - terms.sum.ln()]
    }
}

/// No less than `noise::gumbel`, with no logarithm: `−ln(−ln u) ≤ −ln(1 − u)`, and a float's bits are a chord of log₂.
#[inline(always)]
fn noise_bound(key: u32, token: u32) -> f32 {
    let below_one = 1.0_f32.to_bits() as i32 - (1.0 - noise::uniform(key, token)).to_bits() as i32;
    below_one as f32 * (LN_2 / 8_388_608.0) + 1e-3
}

/// The token with the highest scaled logit plus noise. `top` is the highest scaled logit.
#[inline(always)]
pub fn noisy_winner(logits: &[f32], sharpness: f32, top: f32, key: u32) -> usize {
    // Noise is above −3, so the likeliest token passes this.
    let (mut winner, mut best) = (0, -3.0);
    for (block, logits) in logits.chunks(BLOCK).enumerate() {
        let first = (block * BLOCK) as u32;
        let (mut in_reach, mut may_win) = (false, false);
        for logit in logits {
            in_reach |= logit * sharpness - top + noise::GUMBEL_MAX > best;
        }
        for (place, logit) in logits[..if in_reach { logits.len() } else { 0 }].iter().enumerate() {
            may_win |= logit * sharpness - top + noise_bound(key, first + place as u32) > best;
        }
        if !may_win {
            continue;
        }
        for (token, logit) in (first..).zip(logits) {
            let noisy = logit * sharpness - top + noise::gumbel(key, token);
            if noisy > best {
                (winner, best) = (token as usize, noisy);
            }
        }
    }
    winner
}
