//! The noise that sampling adds to logits, the same on every backend.
//!
//! Each token has a noise of its own, so two models that share a seed pick the same token unless they really
//! disagree. That is what makes a before-and-after pair of replies comparable.

/// No value of [`gumbel`] is above this.
pub const GUMBEL_MAX: f32 = 17.0;

/// Chris Wellons's "lowbias32" integer hash.
#[inline(always)]
pub fn mix(mut x: u32) -> u32 {
    x = (x ^ (x >> 16)).wrapping_mul(0x7feb_352d);
    x = (x ^ (x >> 15)).wrapping_mul(0x846c_a68b);
    x ^ (x >> 16)
}

/// The key for token number `step` of the reply that has `seed`.
pub fn key(seed: u64, step: usize) -> u32 {
    mix(mix(mix(seed as u32 ^ 0x9e37_79b9) ^ (seed >> 32) as u32) ^ step as u32)
}

/// Uniform in (0, 1): 23 bits and a half, which f32 holds exactly.
#[inline(always)]
pub fn uniform(key: u32, token: u32) -> f32 {
    ((mix(key ^ mix(token)) >> 9) as f32 + 0.5) / 8_388_608.0
}

#[inline(always)]
pub fn gumbel(key: u32, token: u32) -> f32 {
    -(-uniform(key, token).ln()).ln()
}
