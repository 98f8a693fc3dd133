//! `config.json`: what we can honour, and a refusal by name for what we cannot.

use std::f32::consts::TAU;

use serde::Deserialize;
use serde_json::Value;
use thumbwheel_kernels::MAX_HEAD_DIM;

use crate::{Error, Result};

const DEFAULT_CONTEXT: usize = 2048;
/// Token ids travel as f32, which is exact up to here. No other size comes near it in a real model.
const MAX_SIZE: usize = 1 << 24;
const MAX_BLOCKS: usize = 512;

#[derive(Clone, Debug, PartialEq)]
pub struct ModelConfig {
    pub vocabulary: usize,
    pub hidden: usize,
    pub intermediate: usize,
    pub blocks: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_dim: usize,
    pub norm_epsilon: f32,
    /// Radians a position, for each of the `head_dim / 2` rotated pairs.
    pub rotary_frequencies: Vec<f32>,
    pub qkv_bias: bool,
    pub output_bias: bool,
    pub mlp_bias: bool,
    pub qk_norm: bool,
    pub tied_embeddings: bool,
    /// The most tokens that a prompt and its reply may have together.
    pub context: usize,
    /// The most that [`Self::with_context`] allows.
    pub max_context: usize,
}

#[derive(Deserialize)]
struct Published {
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    rms_norm_eps: Option<f32>,
    max_position_embeddings: Option<usize>,
    hidden_act: Option<String>,
    attention_bias: Option<bool>,
    mlp_bias: Option<bool>,
    tie_word_embeddings: Option<bool>,
    use_sliding_window: Option<bool>,
    sliding_window: Option<usize>,
    quantization_config: Option<Value>,
    rope_interleaved: Option<bool>,
    partial_rotary_factor: Option<f32>,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    /// Where transformers 5 writes both of the above.
    rope_parameters: Option<Rope>,
}

#[derive(Deserialize, Default)]
struct Rope {
    rope_type: Option<String>,
    #[serde(rename = "type")]
    older_type: Option<String>,
    rope_theta: Option<f32>,
    partial_rotary_factor: Option<f32>,
    factor: Option<f32>,
    low_freq_factor: Option<f32>,
    high_freq_factor: Option<f32>,
    original_max_position_embeddings: Option<f32>,
}

fn unsupported<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(Error::Unsupported(format!("this model cannot run here: config.json {what}")))
}

impl ModelConfig {
    pub fn parse(json: &str) -> Result<Self> {
        let corrupt = |error| Error::Corrupt(format!("config.json cannot be read: {error}"));
        let value: Value = serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(corrupt)?;
        let family = match value["model_type"].as_str() {
            Some(family @ ("llama" | "qwen2" | "qwen3")) => family,
            other => {
                let found = other.unwrap_or("nothing");
                return unsupported(format!(
                    "has model_type \"{found}\", and only llama, qwen2 and qwen3 are supported"
                ));
            }
        };
        let published = Published::deserialize(&value).map_err(corrupt)?;
        published.refuse_unsupported()?;

        let heads = published.num_attention_heads;
        let kv_heads = published.num_key_value_heads.unwrap_or(heads);
        let head_dim =
            published.head_dim.unwrap_or(if family == "qwen3" { 128 } else { published.hidden_size / heads });
        if !heads.is_multiple_of(kv_heads) {
            return unsupported(format!("has {heads} attention heads, which {kv_heads} key-value heads do not divide"));
        }
        if head_dim == 0 || head_dim % 2 == 1 || head_dim > MAX_HEAD_DIM {
            return unsupported(format!("has a head_dim of {head_dim}; it must be even and at most {MAX_HEAD_DIM}"));
        }
        let mut max_context = published.max_position_embeddings.unwrap_or(DEFAULT_CONTEXT);
        if published.use_sliding_window == Some(true) {
            // Within one window, sliding attention is plain attention.
            max_context = max_context.min(published.sliding_window.unwrap_or(max_context));
        }
        if max_context < 2 {
            return unsupported("leaves no room for a prompt and a reply (max_position_embeddings)");
        }
        let attention_bias = family != "qwen2" && published.attention_bias == Some(true);
        Ok(Self {
            vocabulary: published.vocab_size,
            hidden: published.hidden_size,
            intermediate: published.intermediate_size,
            blocks: published.num_hidden_layers,
            heads,
            kv_heads,
            head_dim,
            norm_epsilon: published.rms_norm_eps.unwrap_or(1e-6),
            rotary_frequencies: published.rotary_frequencies(head_dim)?,
            qkv_bias: family == "qwen2" || attention_bias,
            output_bias: attention_bias,
            mlp_bias: family == "llama" && published.mlp_bias == Some(true),
            qk_norm: family == "qwen3",
            tied_embeddings: published.tie_word_embeddings == Some(true),
            context: max_context.min(DEFAULT_CONTEXT),
            max_context,
        })
    }

    pub fn with_context(self, context: usize) -> Result<Self> {
        if !(2..=self.max_context).contains(&context) {
            let most = self.max_context;
            return Err(Error::InvalidInput(format!("the context must be 2 to {most} tokens, not {context}")));
        }
        Ok(Self { context, ..self })
    }

    /// The blocks whose output reward heads read, counted from 0. Early ones tell form and wording apart best.
    pub fn feature_blocks(&self) -> [usize; 2] {
        [self.blocks / 10, self.blocks / 4]
    }

    /// The length of one reply's features.
    pub fn feature_width(&self) -> usize {
        self.feature_blocks().len() * 2 * self.hidden
    }

    /// The weights in the matrices, which is nearly all of them.
    pub fn parameters(&self) -> u64 {
        let [hidden, head_dim] = [self.hidden, self.head_dim].map(|size| size as u64);
        let block = 2 * (self.heads + self.kv_heads) as u64 * head_dim + 3 * self.intermediate as u64;
        let tables = if self.tied_embeddings { 1 } else { 2 };
        hidden.saturating_mul(block * self.blocks as u64 + tables * self.vocabulary as u64)
    }

    /// Rows of `cos | sin` for every position. Angles are rounded to f32 first, as transformers rounds them.
    pub fn rotary_table(&self) -> Vec<f32> {
        let row = |position: usize| {
            let angles = self.rotary_frequencies.iter().map(move |frequency| position as f32 * frequency);
            angles.clone().map(f32::cos).chain(angles.map(f32::sin))
        };
        (0..self.context).flat_map(row).collect()
    }
}

impl Published {
    fn refuse_unsupported(&self) -> Result<()> {
        for (name, size, most) in [
            ("vocab_size", self.vocab_size, MAX_SIZE),
            ("hidden_size", self.hidden_size, MAX_SIZE),
            ("intermediate_size", self.intermediate_size, MAX_SIZE),
            ("num_hidden_layers", self.num_hidden_layers, MAX_BLOCKS),
            ("num_attention_heads", self.num_attention_heads, 1 << 12),
            ("num_key_value_heads", self.num_key_value_heads.unwrap_or(1), 1 << 12),
        ] {
            if !(1..=most).contains(&size) {
                return unsupported(format!("has {name} {size}; it must be 1 to {most}"));
            }
        }
        if let Some(activation) = self.hidden_act.as_deref().filter(|name| !matches!(*name, "silu" | "swish")) {
            return unsupported(format!("has hidden_act \"{activation}\", and only silu is supported"));
        }
        if self.quantization_config.is_some() {
            return unsupported("has a quantization_config. Use the model's bf16, f16 or f32 checkpoint");
        }
        if self.rope_interleaved == Some(true) {
            return unsupported("asks for rope_interleaved");
        }
        if self.rms_norm_eps.is_some_and(|epsilon| !(epsilon > 0.0 && epsilon.is_finite())) {
            return unsupported("has an rms_norm_eps that is not positive");
        }
        Ok(())
    }

    fn rotary_frequencies(&self, head_dim: usize) -> Result<Vec<f32>> {
        let plain = Rope::default();
        let rope = self.rope_scaling.as_ref().or(self.rope_parameters.as_ref()).unwrap_or(&plain);
        if rope.partial_rotary_factor.or(self.partial_rotary_factor).is_some_and(|factor| factor != 1.0) {
            return unsupported("asks for a partial_rotary_factor");
        }
        let theta = rope.rope_theta.or(self.rope_theta).unwrap_or(10_000.0);
        let factor = rope.factor.unwrap_or(1.0);
        let unscaled = (0..head_dim / 2).map(|pair| 1.0 / theta.powf((2 * pair) as f32 / head_dim as f32));
        let frequencies: Vec<f32> = match rope.rope_type.as_deref().or(rope.older_type.as_deref()) {
            // Dynamic scaling only starts past max_position_embeddings, where we never go.
            None | Some("default" | "dynamic") => unscaled.collect(),
            Some("linear") => unscaled.map(|frequency| frequency / factor).collect(),
            Some("llama3") => {
                let (low, high) = (rope.low_freq_factor.unwrap_or(1.0), rope.high_freq_factor.unwrap_or(4.0));
                let trained = rope.original_max_position_embeddings.unwrap_or(8192.0);
                let blend = |frequency: f32| {
                    let kept = ((trained * frequency / TAU - low) / (high - low)).clamp(0.0, 1.0);
                    (1.0 - kept) * frequency / factor + kept * frequency
                };
                unscaled.map(blend).collect()
            }
            Some(other) => return unsupported(format!("has rope_scaling of type \"{other}\"")),
        };
        if frequencies.iter().any(|frequency| !frequency.is_finite()) {
            return unsupported("has a rope_theta or rope_scaling that gives no finite angles");
        }
        Ok(frequencies)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse_with(key: &str, value: Value) -> Result<ModelConfig> {
        let mut config = json!({
            "model_type": "llama", "vocab_size": 49152, "hidden_size": 576, "intermediate_size": 1536,
            "num_hidden_layers": 30, "num_attention_heads": 9, "num_key_value_heads": 3,
            "max_position_embeddings": 8192, "tie_word_embeddings": true, "rope_scaling": null,
        });
        config[key] = value;
        ModelConfig::parse(&config.to_string())
    }

    #[test]
    fn sizes_follow_from_the_published_ones() {
        let config = parse_with("hidden_act", json!("silu")).unwrap();
        assert_eq!((config.head_dim, config.context, config.parameters()), (64, 2048, 134_479_872));
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_by_name() {
        for (key, value, named) in [
            ("model_type", json!("gpt2"), "gpt2"),
            ("hidden_act", json!("gelu"), "gelu"),
            ("rope_scaling", json!({"type": "yarn"}), "yarn"),
            ("rope_parameters", json!({"rope_type": "longrope"}), "longrope"),
            ("rope_theta", json!(0), "rope_theta"),
            ("partial_rotary_factor", json!(0.5), "partial_rotary_factor"),
            ("quantization_config", json!({"bits": 4}), "quantization_config"),
            ("num_key_value_heads", json!(2), "do not divide"),
            ("num_attention_heads", json!(0), "num_attention_heads"),
            ("num_hidden_layers", json!(1_u64 << 40), "num_hidden_layers"),
            ("head_dim", json!(63), "head_dim"),
            ("max_position_embeddings", json!(1), "max_position_embeddings"),
        ] {
            let refusal = parse_with(key, value).unwrap_err();
            assert!(matches!(&refusal, Error::Unsupported(message) if message.contains(named)), "{refusal}");
        }
        assert!(matches!(ModelConfig::parse("<html>"), Err(Error::Corrupt(_))));
    }
}
