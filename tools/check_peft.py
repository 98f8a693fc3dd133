"""Trains an adapter with our command line, loads it in PEFT, and compares the log-probs of the two."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel

from common import (
    PARITY_FIXTURES,
    ROOT,
    SMOLLM2,
    conversation,
    encode,
    floats,
    load_model,
    load_tokenizer,
    logprobs,
    write_fixture,
)

TOLERANCE = 2e-3
# An adapter that moved the log-probs less than this could be ignored and still pass.
LEAST_EFFECT = 0.1
FIXTURE = PARITY_FIXTURES / "smollm2-trained"
PAIRS = [
    {"prompt": "Name two fruits.", "chosen": "1. Apple\n2. Pear", "rejected": "Apples and pears are fruits."},
    {"prompt": "How do I make tea?", "chosen": "1. Boil water\n2. Steep", "rejected": "Steep it in boiled water."},
]
ROWS = [conversation(("user", PAIRS[0]["prompt"]), ("assistant", PAIRS[0][side])) for side in ("chosen", "rejected")]


def run(command: list[str], rows: list[Any]) -> list[Any]:
    """Runs `command` on a file of `rows`, and returns the rows that it prints."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rows.jsonl")
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        output = subprocess.run([*command, str(file), "--json"], check=True, stdout=subprocess.PIPE).stdout
    return [json.loads(line) for line in output.splitlines()]


def check(options: argparse.Namespace, adapter: Path) -> None:
    shared = ["--model", options.model, "--backend", options.backend]
    training = ["--method", "dpo", "--steps", "4", "--lr", "0.005", "--seed", "1", "--out", str(adapter)]
    small = ["--lora-rank", "1", "--lora-layers", "2"] if options.write_fixture else []
    run([options.command, "train", *shared, *training, *small], PAIRS)
    scored = run([options.command, "score", *shared, "--adapter", str(adapter)], [{"messages": row} for row in ROWS])

    tokenizer, model = load_tokenizer(options.model), PeftModel.from_pretrained(load_model(options.model), adapter)
    cases, error, effect = [], 0.0, 0.0
    for messages, ours in zip(ROWS, scored, strict=True):
        prompt, reply = encode(tokenizer, messages)
        if (prompt, reply) != (ours["prompt_ids"], ours["token_ids"]):
            sys.exit(f"The token ids differ: transformers has {prompt} and {reply}, and we have {ours}")
        adapted = logprobs(model, prompt, reply)
        with model.disable_adapter():
            base = logprobs(model, prompt, reply)
        error = max(error, (adapted - torch.tensor(ours["logprobs"])).abs().max().item())
        effect = max(effect, (adapted - base).abs().max().item())
        cases.append({"prompt": prompt, "reply": reply, "base": floats(base), "adapted": floats(adapted)})

    print(f"The adapter moves a log-prob by up to {effect:.2f}. PEFT's differ from ours by up to {error:.1e}.")
    if error > TOLERANCE or effect < LEAST_EFFECT:
        sys.exit(f"Failed: it must move one by {LEAST_EFFECT} or more, and they must agree within {TOLERANCE}.")
    if options.write_fixture:
        write_fixture(adapter / "expected.json", {"cases": cases})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default=str(ROOT / "target/release/thumbwheel"), help="the thumbwheel binary")
    parser.add_argument("--backend", default="cpu")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--model", default=SMOLLM2, help="a hub id or a folder")
    choice.add_argument("--write-fixture", action="store_true", help="keep a small adapter for tests/parity")
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    with tempfile.TemporaryDirectory() as folder:
        check(options, FIXTURE if options.write_fixture else Path(folder, "adapter"))


if __name__ == "__main__":
    main()
