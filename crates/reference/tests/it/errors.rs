//! Bad files and bad calls are refused by name.

use async_trait::async_trait;
use pollster::block_on;
use safetensors::Dtype;
use thumbwheel_model::*;
use thumbwheel_reference::BurnDevice::Cpu;
use thumbwheel_reference::load;

use crate::tiny::*;

#[track_caller]
pub fn assert_refused<T>(result: Result<T>, code: &str, cause: &str) {
    let error = result.err().expect("it was accepted");
    assert_eq!(error.code(), code, "{error}");
    assert!(error.to_string().contains(cause), "{error}");
}

#[test]
fn damaged_weights() {
    const NAME: &str = "model.layers.2.self_attn.k_norm.weight";
    let load_with = |damage: fn(&mut Tensors)| {
        let mut tensors = tensors();
        damage(&mut tensors);
        load(config(), &[&file(&tensors, Dtype::F32)], Cpu)
    };
    assert_refused(load_with(|tensors| drop(tensors.remove(NAME))), "corrupt_file", &format!("lack the tensor {NAME}"));
    assert_refused(load_with(|tensors| tensors.get_mut(NAME).unwrap().0 = vec![2, 3]), "corrupt_file", "shape [2, 3]");
    assert_refused(load_with(|tensors| tensors.get_mut(NAME).unwrap().1[1] = f32::NAN), "corrupt_file", "not finite");
    assert_refused(load(config(), &[&file(&tensors(), Dtype::I32)], Cpu), "unsupported", "I32");
    assert_refused(load(config(), &[], Cpu), "corrupt_file", "embed_tokens");
    let whole = file(&tensors(), Dtype::F32);
    for kept in [0, 5, 100, whole.len() - 1] {
        assert_refused(load(config(), &[&whole[..kept]], Cpu), "corrupt_file", "cut short");
    }
}

#[test]
fn bad_input() {
    let policy = &*adapted(Cpu);
    let sample = |prompt, temperature| sample(policy, &[SampleRequest { prompt, seed: 0 }], &sampling(temperature, 3));
    assert_refused(sample(Vec::new(), 1.0), "invalid_argument", "no tokens");
    assert_refused(sample(vec![VOCABULARY], 1.0), "invalid_argument", "token 23");
    assert_refused(sample(tokens(CONTEXT, 0), 1.0), "context_exceeded", "640");
    for temperature in [-1.0, f32::NAN, f32::INFINITY] {
        assert_refused(sample(vec![1], temperature), "invalid_argument", "temperature");
    }
    let score =
        |lengths, temperature| block_on(policy.score(&sequences(&[lengths]), Weights::Base, temperature, &FullSpeed));
    assert_refused(score((3, 0), 1.0), "invalid_argument", "reply has no tokens");
    assert_refused(score((CONTEXT, 1), 1.0), "context_exceeded", "641");
    assert_refused(score((3, 1), 0.0), "invalid_argument", "temperature");
    assert_refused(block_on(policy.project(&[vec![1.0; 3]], &[1.0; 2])), "invalid_argument", "3 features");
    assert_refused(policy.set_adapter(&Adapter { blocks: Vec::new(), ..adapter() }), "unsupported", "another shape");
}

#[test]
fn training_out_of_order() {
    let (policy, sequences) = (&*base(Cpu).unwrap(), sequences(&[(2, 2)]));
    assert_refused(backpropagate(policy, &sequences, 1.0), "invalid_argument", "no adapter");
    policy.set_adapter(&adapter()).unwrap();
    backpropagate(policy, &sequences, 1.0).unwrap();
    let too_few = block_on(policy.backpropagate(&sequences, 1.0, &mut |_| Ok(vec![vec![1.0]]), &FullSpeed));
    assert_refused(too_few, "invalid_argument", "one slope for each token");
    let optimizer = Optimizer { learning_rate: 0.1, max_grad_norm: 1.0 };
    assert_refused(block_on(policy.step(&optimizer)), "invalid_argument", "no gradient");
}

#[test]
fn a_pace_can_cancel() {
    struct Cancel;
    #[async_trait(?Send)]
    impl Pace for Cancel {
        async fn breathe(&self) -> Result<()> {
            Err(Error::Cancelled)
        }
    }
    let (policy, requests) = (adapted(Cpu), [SampleRequest { prompt: vec![1], seed: 0 }]);
    assert_refused(block_on(policy.sample(&requests, &sampling(1.0, 3), &mut |_, _| true, &Cancel)), "aborted", "");
    assert_refused(block_on(policy.score(&sequences(&[(2, 2)]), Weights::Base, 1.0, &Cancel)), "aborted", "");
}
