"""What the fixture writers share."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel, PreTrainedTokenizerFast

ROOT = Path(__file__).resolve().parent.parent
PARITY_FIXTURES = ROOT / "tests/parity/fixtures"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMOLLM2_COMMIT = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
PROJECTIONS = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]

Messages = list[dict[str, str]]


def conversation(*turns: tuple[str, str]) -> Messages:
    return [{"role": role, "content": content} for role, content in turns]


def load_model(source: str | Path) -> PreTrainedModel:
    """In f32, as our arithmetic is, whatever the checkpoint holds."""
    revision = SMOLLM2_COMMIT if source == SMOLLM2 else None
    return AutoModelForCausalLM.from_pretrained(source, revision=revision, dtype=torch.float32).eval()


def load_tokenizer(source: str) -> PreTrainedTokenizerFast:
    """tokenizer.json as published. `AutoTokenizer` would drop SmolLM2's rule for digits: see docs/parity.md."""
    return PreTrainedTokenizerFast.from_pretrained(source, revision=SMOLLM2_COMMIT if source == SMOLLM2 else None)


def trained(model: PreTrainedModel) -> list[torch.Tensor]:
    return [weight for weight in model.parameters() if weight.requires_grad]


def encode(tokenizer: PreTrainedTokenizerFast, messages: Messages) -> tuple[list[int], list[int]]:
    """The ids of the prompt, and of the last message with one end token. They are encoded apart, as sampled."""
    prompt = tokenizer.apply_chat_template(messages[:-1], add_generation_prompt=True, return_dict=False)
    reply = tokenizer.encode(messages[-1]["content"], add_special_tokens=False)
    return prompt, [*reply, tokenizer.eos_token_id]


def distributions(model: PreTrainedModel, prompt: list[int], reply: list[int], temperature: float = 1) -> torch.Tensor:
    """Log-probs of the whole vocabulary at each position that predicts a token of the reply."""
    logits = model(torch.tensor([prompt + reply[:-1]])).logits[0, -len(reply) :]
    return (logits / temperature).log_softmax(-1)


def logprobs(model: PreTrainedModel, prompt: list[int], reply: list[int], temperature: float = 1) -> torch.Tensor:
    return distributions(model, prompt, reply, temperature)[range(len(reply)), reply]


def greedy(model: PreTrainedModel, prompt: list[int], max_tokens: int) -> dict[str, Any]:
    tokens = model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=max_tokens)[0, len(prompt) :]
    best, second = distributions(model, prompt, tokens.tolist()).topk(2).values.T
    if (best - second).min() < 5e-3:
        raise ValueError("two tokens nearly tie, so rounding would decide this reply: choose another prompt or seed")
    return {"tokens": tokens.tolist(), "logprobs": floats(best)}


def thumbs_loss(
    policy: list[torch.Tensor], reference: list[torch.Tensor], labels: list[float], beta: float, sft_weight: float
) -> torch.Tensor:
    """Our own method, which TRL does not have."""
    weights = torch.tensor(labels)
    log_ratios = torch.stack([ours.sum() - theirs.sum() for ours, theirs in zip(policy, reference, strict=True)])
    loss = (weights.abs() * -torch.nn.functional.logsigmoid(weights.sign() * beta * log_ratios)).mean()
    liked = [reply for reply, label in zip(policy, labels, strict=True) if label > 0]
    return loss - sft_weight * torch.cat(liked).mean() if liked else loss


def floats(values: torch.Tensor) -> list[float]:
    """Eight digits: all that an f32 has to say."""
    return [float(f"{value:.8g}") for value in values.tolist()]


def write_fixture(path: Path, content: dict[str, Any]) -> None:
    versions = {name: version(name) for name in ("torch", "transformers", "peft", "trl")}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_layout({"versions": versions, **content}) + "\n", encoding="utf-8")


def _layout(value: object, indent: str = "") -> str:
    """JSON with each flat list or object on one line, so that a diff shows which one changed."""
    inner = indent + "  "
    if isinstance(value, dict) and any(isinstance(item, dict | list) for item in value.values()):
        fields = (f"{inner}{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items())
        return "{\n" + ",\n".join(fields) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return "[\n" + ",\n".join(inner + _layout(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
