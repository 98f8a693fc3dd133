use std::fs;
use std::path::PathBuf;

use safetensors::SafeTensors;
use serde_json::{Value, json};

use crate::mock_hub::{COMMIT, MockHub, WEIGHTS};
use crate::workspace::Workspace;

const FROM_HUB: &str = "generate --prompt Hello --max-tokens 8 --model test/pocket";
const CUT: usize = 100_000;

fn setting() -> (MockHub, Workspace) {
    let (hub, mut workspace) = (MockHub::start(), Workspace::new());
    workspace.variables = vec![("HF_ENDPOINT", hub.url.clone())];
    (hub, workspace)
}

fn cached_weights(workspace: &Workspace) -> PathBuf {
    workspace.path(&format!("home/hub/models--test--pocket/snapshots/{COMMIT}/{WEIGHTS}"))
}

fn assert_answers_as_pocket(workspace: &Workspace) {
    assert_eq!(workspace.json(FROM_HUB, &[]), workspace.json(&FROM_HUB.replace("test/", ""), &[]));
}

#[test]
fn a_model_is_downloaded_once_into_the_standard_cache() {
    let (hub, mut workspace) = setting();
    assert_answers_as_pocket(&workspace);
    assert!(fs::read(cached_weights(&workspace)).unwrap() == hub.state().files[WEIGHTS]);
    assert_eq!(fs::read_to_string(workspace.path("home/hub/models--test--pocket/refs/main")).unwrap(), COMMIT);

    hub.state().requests = 0;
    workspace.json(&format!("{FROM_HUB}@{COMMIT}"), &[]);
    workspace.variables.push(("HF_HUB_OFFLINE", "1".into()));
    assert_answers_as_pocket(&workspace);
    assert_eq!(hub.state().requests, 0);
}

#[test]
fn a_missing_model_is_named() {
    let (hub, mut workspace) = setting();
    workspace.refuses("generate --prompt a --model test/absent", &[], "test/absent was not found");
    workspace.refuses("generate --prompt a --model ../no/folder", &[], "not a folder, a hub id");
    hub.state().files.remove(WEIGHTS);
    workspace.refuses(FROM_HUB, &[], "test/pocket has no model.safetensors");
    workspace.variables.push(("HF_HUB_OFFLINE", "1".into()));
    workspace.refuses("generate --prompt a --model test/absent", &[], "not in the cache, and HF_HUB_OFFLINE is set");
}

#[test]
fn a_gated_model_takes_a_token() {
    let (hub, mut workspace) = setting();
    hub.state().token = Some("test-token");
    workspace.refuses(FROM_HUB, &[], "HF_TOKEN");
    workspace.variables.push(("HF_TOKEN", "test-token".into()));
    assert_answers_as_pocket(&workspace);
}

#[test]
fn a_cut_off_download_resumes_whether_or_not_the_hub_honours_ranges() {
    for ignores_range in [false, true] {
        let (hub, workspace) = setting();
        hub.state().ignores_range = ignores_range;
        hub.state().cut_at = Some(CUT);
        workspace.refuses(FROM_HUB, &[], &format!("cut off after {CUT} of"));
        assert!(!cached_weights(&workspace).exists());

        hub.state().cut_at = None;
        hub.state().weights_from.clear();
        assert_answers_as_pocket(&workspace);
        assert_eq!(hub.state().weights_from, [CUT]);
    }
}

#[test]
fn a_corrupt_download_does_not_poison_the_cache() {
    let (hub, workspace) = setting();
    hub.state().corrupts = true;
    workspace.refuses(FROM_HUB, &[], "SHA-256");
    assert!(!cached_weights(&workspace).exists());
    hub.state().corrupts = false;
    assert_answers_as_pocket(&workspace);

    let weights = fs::File::options().write(true).open(cached_weights(&workspace)).unwrap();
    weights.set_len(CUT as u64).unwrap();
    workspace.refuses(FROM_HUB, &[], &format!("cannot load {}", cached_weights(&workspace).display()));
    fs::remove_file(cached_weights(&workspace)).unwrap();
    assert_answers_as_pocket(&workspace);
}

#[test]
fn a_model_that_cannot_run_is_refused_before_its_weights() {
    for (file, setting_name, value, cause) in [
        ("config.json", "model_type", json!("gpt2"), "gpt2"),
        ("config.json", "intermediate_size", json!(1 << 24), "will not fit"),
        ("tokenizer_config.json", "chat_template", Value::Null, "no chat template"),
    ] {
        let (hub, workspace) = setting();
        let mut config: Value = serde_json::from_slice(&hub.state().files[file]).unwrap();
        config["num_hidden_layers"] = 512.into();
        config[setting_name] = value;
        hub.state().files.insert(file.into(), config.to_string().into());
        workspace.refuses(FROM_HUB, &[], cause);
        assert!(hub.state().weights_from.is_empty());
    }
}

#[test]
fn shards_load_and_stay_inside_the_folder() {
    let serve_index = |hub: &MockHub, names: [&str; 2]| {
        let index = json!({"weight_map": {"first": names[0], "second": names[1]}});
        hub.state().files.insert(format!("{WEIGHTS}.index.json"), index.to_string().into());
    };
    let (hub, workspace) = setting();
    let whole = hub.state().files.remove(WEIGHTS).unwrap();
    let tensors = SafeTensors::deserialize(&whole).unwrap().tensors();
    let names = ["part 1.safetensors", "part-2.safetensors"];
    for (name, half) in names.iter().zip(tensors.chunks(tensors.len().div_ceil(2))) {
        hub.state().files.insert(name.replace(' ', "%20"), safetensors::serialize(half.to_vec(), None).unwrap());
    }
    serve_index(&hub, names);
    assert_answers_as_pocket(&workspace);

    let (hub, workspace) = setting();
    hub.state().files.remove(WEIGHTS);
    serve_index(&hub, [names[1], "../outside.safetensors"]);
    workspace.refuses(FROM_HUB, &[], "not inside the model's folder");
}
