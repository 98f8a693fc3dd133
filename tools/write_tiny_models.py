"""Writes a tiny random checkpoint of each architecture, a PEFT adapter for it, and what PyTorch does with them."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModelForCausalLM

from common import (
    PARITY_FIXTURES,
    PROJECTIONS,
    distributions,
    floats,
    greedy,
    load_model,
    logprobs,
    thumbs_loss,
    trained,
    write_fixture,
)

TEMPERATURE = 0.7
TRAINING = {"beta": 0.3, "sft_weight": 1.0, "learning_rate": 3e-3}
LABELS: list[float] = [1, -1, 2, -1]
Sequences = list[tuple[list[int], list[int]]]


@dataclass
class Tiny:
    config: dict[str, Any]
    dtype: torch.dtype
    lora: dict[str, Any]
    shard_size: str = "1GB"
    # As transformers 4 wrote it, and most published checkpoints still have it.
    older_config: bool = False


def sizes(vocabulary: int, hidden: int, intermediate: int, heads: int, kv_heads: int) -> dict[str, Any]:
    return {
        "vocab_size": vocabulary,
        "hidden_size": hidden,
        "intermediate_size": intermediate,
        "num_hidden_layers": 3,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "max_position_embeddings": 256,
        "bos_token_id": None,
        "eos_token_id": None,
    }


LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    # With a head_dim of 10, this keeps one frequency, blends one and scales three.
    "original_max_position_embeddings": 48,
}
MODELS = {
    "llama": Tiny(
        sizes(101, 30, 53, 3, 1)
        | {"attention_bias": True, "mlp_bias": True, "tie_word_embeddings": False, "rms_norm_eps": 1e-2}
        | {"rope_theta": 500.0, "rope_scaling": LLAMA3_ROPE},
        torch.float32,
        {"r": 3, "lora_alpha": 6, "target_modules": PROJECTIONS},
        shard_size="50KB",
        older_config=True,
    ),
    "qwen2": Tiny(
        sizes(259, 36, 67, 6, 2) | {"tie_word_embeddings": True, "rope_theta": 1e6},
        torch.bfloat16,
        {"r": 5, "lora_alpha": 4, "use_rslora": True, "target_modules": ["q_proj", "v_proj", "down_proj"]},
    ),
    "qwen3": Tiny(
        sizes(131, 37, 45, 4, 2) | {"head_dim": 14, "tie_word_embeddings": False},
        torch.float16,
        {"r": 2, "lora_alpha": 5, "target_modules": PROJECTIONS},
    ),
}


def write_checkpoint(family: str, tiny: Tiny, folder: Path) -> None:
    published = json.dumps({"model_type": family, **tiny.config}, indent=2)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**json.loads(published)))
    # The usual start, with norms of 1, biases of 0 and flat attention, would hide most mistakes.
    for name, weight in model.named_parameters():
        spread = weight.shape[1] ** -0.5 * 1.3 if weight.dim() == 2 else 0.3
        weight.data.normal_(1.0 if "norm" in name else 0.0, spread)
    model.to(tiny.dtype).save_pretrained(folder, max_shard_size=tiny.shard_size)
    if tiny.older_config:
        (folder / "config.json").write_text(published + "\n")


def write_adapter(tiny: Tiny, folder: Path) -> None:
    model = get_peft_model(load_model(folder), LoraConfig(layers_to_transform=[1, 2], **tiny.lora))
    for weight in trained(model):
        weight.data.normal_(0, 0.1)
    # Otherwise the file would hold this machine's path, and a set in an order that changes with each run.
    model.peft_config["default"].base_model_name_or_path = folder.name
    model.peft_config["default"].target_modules = tiny.lora["target_modules"]
    model.save_pretrained(folder / "adapter")
    (folder / "adapter/README.md").unlink()


def draw_sequences(vocabulary: int) -> Sequences:
    """Two replies to one prompt, a long prompt that begins like it, and the shortest sequence there is."""

    def draw(count: int) -> list[int]:
        tokens: list[int] = torch.randint(vocabulary, (count,)).tolist()
        return tokens

    shared = draw(11)
    return [(shared, [*draw(6), vocabulary - 1]), (shared, draw(19)), (shared[:5] + draw(70), draw(13)), ([0], [0])]


def score(model: PeftModel, prompt: list[int], reply: list[int]) -> dict[str, Any]:
    with model.disable_adapter():
        base = logprobs(model, prompt, reply)
    tempered = distributions(model, prompt, reply, TEMPERATURE)
    return {
        "prompt": prompt,
        "reply": reply,
        "base": floats(base),
        "adapted": floats(logprobs(model, prompt, reply)),
        "tempered": floats(logprobs(model, prompt, reply, TEMPERATURE)),
        "tempered_entropy": floats(-(tempered.exp() * tempered).sum(-1)),
        "greedy": greedy(model, prompt, 6),
    }


def write_gradient(model: PeftModel, sequences: Sequences, path: Path) -> list[list[float]]:
    """The gradient of Σ slope · log-prob, in the shape of an adapter. Returns the slopes."""
    slopes = [torch.randn(len(reply)) for _, reply in sequences]
    for (prompt, reply), weights in zip(sequences, slopes, strict=True):
        (logprobs(model, prompt, reply, TEMPERATURE) @ weights).backward()
    gradients = {name: weight.grad for name, weight in model.named_parameters() if weight.requires_grad}
    save_file(get_peft_model_state_dict(model, gradients), path)
    return [floats(weights) for weights in slopes]


def write_ten_steps(model: PeftModel, sequences: Sequences, path: Path) -> dict[str, Any]:
    """Trains with `thumbs` and Adam. The clip falls from above every norm to below, so both cases are met."""
    with model.disable_adapter(), torch.no_grad():
        reference = [logprobs(model, *sequence) for sequence in sequences]
    optimizer = torch.optim.Adam(trained(model), lr=TRAINING["learning_rate"])
    steps = []
    for max_grad_norm in [100.0] * 2 + [1.0] * 8:
        optimizer.zero_grad()
        policy = [logprobs(model, *sequence) for sequence in sequences]
        loss = thumbs_loss(policy, reference, LABELS, TRAINING["beta"], TRAINING["sft_weight"])
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(trained(model), max_grad_norm)
        optimizer.step()
        steps.append({"max_grad_norm": max_grad_norm, "loss": loss.item(), "grad_norm": norm.item()})
    save_file(get_peft_model_state_dict(model), path)
    return TRAINING | {"labels": LABELS, "steps": steps}


def main() -> None:
    for family, tiny in MODELS.items():
        torch.manual_seed(1)
        folder = PARITY_FIXTURES / family
        shutil.rmtree(folder, ignore_errors=True)
        write_checkpoint(family, tiny, folder)
        write_adapter(tiny, folder)
        model = PeftModel.from_pretrained(load_model(folder), folder / "adapter", is_trainable=True)
        sequences = draw_sequences(tiny.config["vocab_size"])
        expected = {
            "temperature": TEMPERATURE,
            "cases": [score(model, *sequence) for sequence in sequences],
            "slopes": write_gradient(model, sequences, folder / "adapter/gradient.safetensors"),
            "training": write_ten_steps(model, sequences, folder / "adapter/after_ten_steps.safetensors"),
        }
        write_fixture(folder / "expected.json", expected)


if __name__ == "__main__":
    main()
