//! `bench`'s sizes and profile, and `--weights`.

use serde_json::{Value, json};

use crate::workspace::Workspace;

fn numbers(lines: &[Value], field: &str) -> Vec<f64> {
    lines.iter().map(|line| line[field].as_f64().unwrap_or_else(|| panic!("no {field} in {line}"))).collect()
}

#[test]
fn cpu_sizes_are_honoured_or_refused() {
    let workspace = Workspace::new();
    let sizes = "bench --runs 2 --prompt-tokens 20 --reply-tokens 3 --replies 6";
    let lines = workspace.json(sizes, &["--system-tokens=9", "--weights=int8"]);
    assert_eq!((numbers(&lines, "tokens"), numbers(&lines, "prompt_tokens")), (vec![3.0, 20.0, 18.0], vec![29.0; 3]));
    assert!(lines.iter().all(|line| line["weights"] == "int8" && line["threads"] == 1 && line["software"] == false));
    assert!(lines[2]["cached"].as_str().unwrap().contains("4 of the 6") && lines[2]["seconds_uncached_max"].is_f64());
    let with_text = workspace.json(sizes, &["--system=Be brief."]);
    assert!(numbers(&with_text, "prompt_tokens").iter().all(|&tokens| tokens > 20.0));

    workspace.refuses("bench --prompt-tokens 2000", &[], "context of at least 2032 tokens");
    workspace.refuses("bench --system Hello --system-tokens 5", &[], "cannot be used with");
}

#[test]
fn cpu_and_gpu_profiles_share_out_the_time() {
    for backend in ["cpu", "gpu"] {
        let words = format!("bench --case prefill --runs 1 --prompt-tokens 4 --profile --backend {backend}");
        let lines = Workspace::new().json(&words, &[]);
        let (case, kernels) = lines.split_first().unwrap();
        assert_eq!(case["gpu_bytes"].as_u64().is_some_and(|bytes| bytes > 2_000_000), backend == "gpu");
        assert!(kernels.iter().all(|kernel| kernel["profile"] == "prefill"));
        assert!((numbers(kernels, "share").iter().sum::<f64>() - 1.0).abs() < 1e-6, "{backend}: {kernels:?}");
        for rate in ["gb_per_second", "gflop_per_second"] {
            assert!(numbers(kernels, rate).iter().any(|&rate| rate > 0.0), "{backend}: {kernels:?}");
        }
    }
}

#[test]
fn cpu_int8_weights_move_scores_a_little_and_burn_refuses_them() {
    let workspace = Workspace::new();
    let turns = [("user", "How do I print a page?"), ("assistant", "Open the menu.")];
    let messages = turns.map(|(role, content)| json!({"role": role, "content": content}));
    workspace.write_lines("rows", [json!({"messages": messages})]);
    let [published, int8] = ["published", "int8"].map(|weights| {
        let logprobs = workspace.json("score rows --weights", &[weights])[0]["logprobs"].clone();
        serde_json::from_value::<Vec<f64>>(logprobs).unwrap().iter().sum::<f64>()
    });
    assert!(published != int8 && (published / int8 - 1.0).abs() < 0.05, "{published} and {int8}");
    workspace.refuses("score rows --weights int8 --backend burn", &[], "--weights int8 needs");
}
