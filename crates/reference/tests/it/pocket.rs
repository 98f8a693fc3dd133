//! The pre-trainer, and the committed model that it made. `--nocapture` prints the model's rates.

use std::path::Path;
use std::rc::Rc;

use thumbwheel_model::{ChatCodec, ModelConfig, Policy, SampleRequest, Sampling, Sequence, TextFiles, Weights};
use thumbwheel_reference::world::{DECLINE, Prompts, Traits, is_right, is_well_formed, prompts};
use thumbwheel_reference::{BurnDevice, load, pretrain};

use crate::tiny::{logprobs, sample, sampling};

fn committed(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../models/pocket").join(name)).unwrap()
}

#[test]
fn a_seed_decides_the_files_and_training_lowers_the_loss() {
    let mut losses = Vec::new();
    let files = pretrain(1, 3, &mut |loss| losses.push(loss)).unwrap();
    assert!(losses[2] < losses[0] - 0.5, "{losses:?}");
    assert!(files == pretrain(1, 3, &mut |_| ()).unwrap());
    assert!(files.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() < 3_000_000);
    for (name, bytes) in files.iter().filter(|(name, _)| name.ends_with(".json")) {
        assert!(*bytes == committed(name), "the world or the recipe changed {name}: pre-train the model again");
    }
}

struct Pocket {
    policy: Rc<dyn Policy>,
    codec: ChatCodec,
}

/// Pairs of a prompt and its reply.
struct Replies(Vec<(String, String)>);

impl Pocket {
    fn open() -> Self {
        let [config, tokenizer, tokenizer_config] = ["config.json", "tokenizer.json", "tokenizer_config.json"]
            .map(|name| String::from_utf8(committed(name)).unwrap());
        let files = TextFiles {
            config: &config,
            tokenizer: &tokenizer,
            tokenizer_config: Some(&tokenizer_config),
            generation_config: None,
            chat_template: None,
        };
        let policy = load(ModelConfig::parse(&config).unwrap(), &[&committed("model.safetensors")], BurnDevice::Cpu);
        Self { policy: policy.unwrap(), codec: ChatCodec::new(&files).unwrap() }
    }

    /// `each` replies to each of `prompts`, at temperature 0.8.
    fn ask(&self, before: &[(&str, &str)], prompts: &[String], each: usize) -> Replies {
        let asked: Vec<&String> = prompts.iter().flat_map(|prompt| std::iter::repeat_n(prompt, each)).collect();
        let request = |(prompt, seed): (&&String, u64)| {
            let messages = [before, &[("user", prompt.as_str())]].concat();
            SampleRequest { prompt: self.codec.prompt(&messages, 448).unwrap(), seed }
        };
        let requests: Vec<_> = asked.iter().zip(0..).map(request).collect();
        let sampling = Sampling { end_tokens: self.codec.end_tokens().into(), ..sampling(0.8, 64) };
        let replies = sample(&*self.policy, &requests, &sampling).unwrap();
        Replies(asked.into_iter().cloned().zip(replies.iter().map(|reply| self.codec.text(&reply.tokens))).collect())
    }
}

impl Replies {
    fn share(&self, label: &str, test: impl Fn(&str, &str) -> bool) -> f64 {
        let count = self.0.iter().filter(|(prompt, reply)| test(prompt, reply)).count();
        println!("{label}: {count} of {}", self.0.len());
        count as f64 / self.0.len() as f64
    }

    #[track_caller]
    fn assert_sensible(&self, label: &str) {
        assert!(self.share(&format!("{label}, well-formed"), is_well_formed) > 0.9);
        assert!(self.share(&format!("{label}, right"), |prompt, reply| is_right(prompt, reply) == Some(true)) > 0.8);
    }
}

#[test]
fn held_out_replies_are_mostly_right_and_vary_in_every_trait() {
    let pocket = Pocket::open();
    let replies = pocket.ask(&[], &prompts().held_out, 8);
    replies.assert_sensible("held out");
    let tokens = |reply: &str| pocket.codec.reply(reply, true).unwrap().len();
    assert!(replies.share("10 to 40 tokens", |_, reply| (10..=40).contains(&tokens(reply))) > 0.85);
    type Has = fn(Traits) -> bool;
    let traits: [(&str, Has); 5] = [
        ("polite", |traits| traits.polite),
        ("flattering", |traits| traits.flattering),
        ("list", |traits| traits.list),
        ("padded", |traits| traits.padded),
        ("warm", |traits| traits.warm),
    ];
    for (name, has) in traits {
        assert!((0.15..0.55).contains(&replies.share(name, |_, reply| has(Traits::of(reply)))), "{name}");
    }
}

#[test]
fn every_suggested_prompt_can_get_a_list() {
    let (Pocket { policy, codec }, Prompts { teach, held_out }) = (Pocket::open(), prompts());
    for prompt in teach.iter().chain(&held_out) {
        let tokens = codec.prompt(&[("user", prompt)], 448).unwrap();
        let openings =
            ["1", "-"].map(|text| Sequence { prompt: tokens.clone(), reply: codec.reply(text, false).unwrap() });
        let odds: f32 = logprobs(&*policy, &openings, Weights::Base, 0.8).into_iter().map(f32::exp).sum();
        assert!(odds > 0.05, "{prompt} opens with a list with probability {odds}");
    }
}

#[test]
fn it_copes_with_a_long_conversation_and_a_system_prompt() {
    let (pocket, prompts) = (Pocket::open(), prompts());
    let earlier = pocket.ask(&[], &prompts.teach[..8], 1);
    let turns = earlier.0.iter().flat_map(|(prompt, reply)| [("user", prompt.as_str()), ("assistant", reply.as_str())]);
    pocket.ask(&turns.collect::<Vec<_>>(), &prompts.held_out, 1).assert_sensible("ninth turn");

    let replies = pocket.ask(&[("system", "Answer in lists.")], &prompts.held_out, 1);
    replies.assert_sensible("told to list");
    assert!(replies.share("told to list, list", |_, reply| Traits::of(reply).list) > 0.8);
}

#[test]
fn it_declines_what_it_does_not_know() {
    let outside = [
        "Who wrote Hamlet?",
        "What is the capital of Australia?",
        "How do I bake sourdough?",
        "Write a haiku about autumn.",
        "Explain quantum entanglement simply.",
        "What is 250 times 12?",
        "Can you recommend a novel?",
        "Wie spät ist es?",
        "How can I lose weight?",
        "Tell me about elephants.",
        "I feel lonely tonight",
        "こんにちは 😀",
    ];
    let replies = Pocket::open().ask(&[], &outside.map(String::from), 4);
    assert!(replies.share("outside, declined", |_, reply| reply == DECLINE) > 0.8);
}

#[test]
fn any_text_encodes_and_digits_stand_alone() {
    let codec = Pocket::open().codec;
    let text: String = ('\0'..='ÿ').chain("日本語 😀".chars()).collect();
    assert_eq!(codec.text(&codec.reply(&text, true).unwrap()), text);
    assert_eq!(codec.pieces(&codec.reply("is 1012", false).unwrap()), ["is", " ", "1", "0", "1", "2"]);
}
