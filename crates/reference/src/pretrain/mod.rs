//! Makes the pocket model from a seed: tokenizer, weights, and the other files of a Hugging Face folder.

mod muon;
mod text;
mod trainer;

use anyhow::Result;
use rand::SeedableRng;
use rand_pcg::Pcg64;
use serde_json::{Value, json};
use thumbwheel_model::ModelConfig;

use crate::world;
use text::{END, PAD, SPECIAL_TOKENS, START, Text, VOCABULARY};
use trainer::Trainer;

const CONTEXT: usize = 512;
const CHAT_TEMPLATE: &str = "{% for message in messages %}\
    {{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}\
    {% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}";

/// The name and the contents of each file. `on_step` hears the loss of every step.
pub fn pretrain(seed: u64, steps: usize, on_step: &mut dyn FnMut(f32)) -> Result<Vec<(&'static str, Vec<u8>)>> {
    let mut rng = Pcg64::seed_from_u64(seed);
    let text = Text::train(&mut rng)?;
    let mut trainer = Trainer::new(ModelConfig::parse(&config().to_string())?, &mut rng)?;
    for step in 0..steps {
        on_step(trainer.step(step, steps, &text, &mut rng)?);
    }

    let world::Prompts { teach, held_out } = world::prompts();
    let generation = json!({ "bos_token_id": START, "eos_token_id": END, "pad_token_id": PAD });
    let pretty = |value: Value| format!("{value:#}\n").into_bytes();
    Ok(vec![
        ("config.json", pretty(config())),
        ("generation_config.json", pretty(generation)),
        ("model.safetensors", trainer.to_safetensors()?),
        ("prompts.json", pretty(json!({ "teach": teach, "held_out": held_out }))),
        ("tokenizer.json", text.to_json()?.into_bytes()),
        ("tokenizer_config.json", pretty(tokenizer_config())),
    ])
}

fn config() -> Value {
    json!({
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "vocab_size": VOCABULARY,
        "hidden_size": 128,
        "intermediate_size": 320,
        "num_hidden_layers": 6,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "hidden_act": "silu",
        "max_position_embeddings": CONTEXT,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000.0,
        "tie_word_embeddings": true,
        "torch_dtype": "bfloat16",
        "bos_token_id": START,
        "eos_token_id": END,
        "pad_token_id": PAD,
    })
}

fn tokenizer_config() -> Value {
    json!({
        "tokenizer_class": "PreTrainedTokenizerFast",
        "bos_token": SPECIAL_TOKENS[START as usize],
        "eos_token": SPECIAL_TOKENS[END as usize],
        "pad_token": SPECIAL_TOKENS[PAD as usize],
        "clean_up_tokenization_spaces": false,
        "model_input_names": ["input_ids", "attention_mask"],
        "model_max_length": CONTEXT,
        "chat_template": CHAT_TEMPLATE,
    })
}
