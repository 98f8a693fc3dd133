"""Times DPO and GRPO in TRL with PEFT. Each line of input is a job, in the names of our flags, and gets a line back."""

import argparse
import copy
import json
import sys
import tempfile
import time
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest.mock import patch

import datasets
import torch
import transformers
from peft import LoraConfig
from trl import DPOConfig, DPOTrainer, GRPOConfig, GRPOTrainer

Job = dict[str, Any]
PROJECTIONS = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]


@dataclass
class Bench:
    model: Any
    tokenizer: Any
    pairs: list[dict[str, str]]
    scratch: str

    def config(self, job: Job) -> dict[str, Any]:
        """Our optimiser, and none of the defaults that trade time for memory or suit only a GPU."""
        return {
            "output_dir": self.scratch,
            "use_cpu": True,
            "bf16": self.model.dtype == torch.bfloat16,
            "activation_checkpointing": False,
            "disable_dropout": True,
            "pad_to_multiple_of": None,
            "dataloader_pin_memory": False,
            "optim": "adamw_torch_fused",
            "learning_rate": job["lr"],
            "lr_scheduler_type": "constant",
            "beta": job["beta"],
            "logging_steps": 1,
            "save_strategy": "no",
            "report_to": [],
            "disable_tqdm": True,
        }

    def parts(self, job: Job, rows: list[dict[str, str]]) -> dict[str, Any]:
        """Autograd stops at the lowest adapted block, so the blocks below it run forward only."""
        blocks, rank = self.model.config.num_hidden_layers, job["lora-rank"]
        top = list(range(blocks - job["lora-layers"], blocks))
        lora = LoraConfig(
            r=rank, lora_alpha=2 * rank, target_modules=PROJECTIONS, layers_to_transform=top, task_type="CAUSAL_LM"
        )
        return {
            "model": copy.deepcopy(self.model),
            "processing_class": self.tokenizer,
            "train_dataset": datasets.Dataset.from_list(rows),
            "peft_config": lora,
        }

    def dpo(self, job: Job) -> tuple[Any, float]:
        config = DPOConfig(
            **self.config(job),
            per_device_train_batch_size=job["batch-size"],
            num_train_epochs=job["epochs"],
            precompute_ref_log_probs=True,
        )
        # The reference pass runs inside the constructor, among start-up work that must not be counted.
        reference_pass, seconds = DPOTrainer.compute_ref_log_probs, []

        def timed(*args: object) -> object:
            start = time.perf_counter()
            logprobs = reference_pass(*args)
            seconds.append(time.perf_counter() - start)
            return logprobs

        with patch.object(DPOTrainer, "compute_ref_log_probs", timed):
            trainer = DPOTrainer(args=config, **self.parts(job, self.pairs))
        if not seconds:
            raise RuntimeError("TRL took its reference log-probs from a cache, so their time is unknown")
        return trainer, sum(seconds)

    def grpo(self, job: Job) -> tuple[Any, float]:
        config = GRPOConfig(
            **self.config(job),
            per_device_train_batch_size=job["batch-size"] * job["group-size"],
            num_generations=job["group-size"],
            max_completion_length=job["max-tokens"],
            temperature=job["temperature"],
            max_steps=job["steps"],
        )
        prompts = [{"prompt": pair["prompt"]} for pair in self.pairs]
        return GRPOTrainer(args=config, reward_funcs=length_reward, **self.parts(job, prompts)), 0

    def run(self, job: Job) -> dict[str, Any]:
        trainer, reference_seconds = self.dpo(job) if job["method"] == "dpo" else self.grpo(job)
        seconds = trainer.train().metrics["train_runtime"] + reference_seconds
        steps = [step for step in trainer.state.log_history if "loss" in step]
        return {"seconds": seconds, "steps": steps}


def length_reward(completions: list[str], **_: object) -> list[float]:
    return [float(len(completion)) for completion in completions]


def forward_seconds(model: Any) -> float:
    """The second of two passes, so that the model is warm."""
    tokens = torch.arange(128).reshape(2, -1)
    with torch.no_grad():
        model(tokens)
        start = time.perf_counter()
        model(tokens)
    return time.perf_counter() - start


def read_pairs(path: Path, tokenizer: Any) -> list[dict[str, str]]:
    """With templated prompts and plain replies, TRL trains on the very tokens that we do."""
    pairs = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    for pair in pairs:
        turn = {"role": "user", "content": pair["prompt"]}
        pair["prompt"] = tokenizer.apply_chat_template([turn], add_generation_prompt=True, tokenize=False)
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("pairs", type=Path)
    parser.add_argument("threads", type=int)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    datasets.disable_progress_bars()
    transformers.logging.disable_progress_bar()

    load = transformers.AutoModelForCausalLM.from_pretrained
    # bf16 is the faster only where the CPU has instructions for it.
    model = min((load(args.checkpoint, dtype=dtype) for dtype in (torch.float32, torch.bfloat16)), key=forward_seconds)
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(args.checkpoint)
    versions = ", ".join(f"{name} {version(name)}" for name in ("trl", "peft", "torch"))
    settings = (
        f"{versions}: {model.dtype} (the faster of f32 and bf16 here), precomputed reference log-probs for DPO, "
        "fused Adam, no gradient checkpointing, dropout, extra padding or torch.compile"
    )
    print(json.dumps({"settings": settings}), flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(model, tokenizer, read_pairs(args.pairs, tokenizer), scratch)
        for line in sys.stdin:
            # The trainer prints its metrics.
            with redirect_stdout(None):
                result = bench.run(json.loads(line))
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
