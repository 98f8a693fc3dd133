"""Writes what transformers and PEFT make of SmolLM2-135M-Instruct: ids, greedy replies and log-probs."""

from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model

from common import (
    PARITY_FIXTURES,
    PROJECTIONS,
    SMOLLM2,
    SMOLLM2_COMMIT,
    conversation,
    encode,
    floats,
    greedy,
    load_model,
    load_tokenizer,
    logprobs,
    trained,
    write_fixture,
)

MAX_TOKENS = 12
GRADIENT_STRIDE = 1009
ADAPTER = {"rank": 8, "blocks": 8, "amplitude": 0.1}
CONVERSATIONS = [
    conversation(("user", "What is the capital of France?"), ("assistant", "Two facts:\n\n1. Paris\n2. Since  987.")),
    conversation(
        ("system", "Answer briefly."),
        ("user", "My name is Ada."),
        ("assistant", "Hello, Ada!"),
        ("user", "What is my name?"),
        ("assistant", " It's  Ada.\n"),
    ),
    conversation(("user", "Translate «café» to 日本語 🙂"), ("assistant", "カフェ ☕, naïvely.")),
]


def hashed(start: int, count: int) -> torch.Tensor:
    """`noise::uniform(0, index)` of crates/kernels, so that Rust can rebuild an adapter too big to commit."""
    bits = torch.arange(start, start + count)
    for _ in range(2):
        bits = (bits ^ (bits >> 16)) * 0x7FEB352D & 0xFFFFFFFF
        bits = (bits ^ (bits >> 15)) * 0x846CA68B & 0xFFFFFFFF
        bits = bits ^ (bits >> 16)
    return ((bits >> 9) + 0.5) / 2**23


def with_hashed_adapter() -> PeftModel:
    base = load_model(SMOLLM2)
    layers = list(range(base.config.num_hidden_layers))[-int(ADAPTER["blocks"]) :]
    rank = ADAPTER["rank"]
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=PROJECTIONS, layers_to_transform=layers)
    model = get_peft_model(base, config).eval()
    start = 0
    for weight in trained(model):
        weight.copy_(((2 * hashed(start, weight.numel()) - 1) * ADAPTER["amplitude"]).view_as(weight))
        start += weight.numel()
    return model


def gradient_sample(model: PeftModel, prompt: list[int], reply: list[int]) -> dict[str, Any]:
    """Evenly spaced values of the gradient of the reply's whole log-prob."""
    with torch.enable_grad():
        logprobs(model, prompt, reply).sum().backward()
    gradient = torch.cat([weight.grad.flatten() for weight in trained(model)])
    return {"stride": GRADIENT_STRIDE, "values": floats(gradient[::GRADIENT_STRIDE])}


def main() -> None:
    torch.set_grad_enabled(False)
    tokenizer, model = load_tokenizer(SMOLLM2), with_hashed_adapter()
    cases: list[dict[str, Any]] = []
    for messages in CONVERSATIONS:
        prompt, reply = encode(tokenizer, messages)
        with model.disable_adapter():
            base, sampled = logprobs(model, prompt, reply), greedy(model, prompt, MAX_TOKENS)
        cases.append(
            {
                "messages": messages,
                "prompt": prompt,
                "reply": reply,
                "base": floats(base),
                "adapted": floats(logprobs(model, prompt, reply)),
                "greedy": sampled,
                "greedy_text": tokenizer.decode(sampled["tokens"], skip_special_tokens=True),
            }
        )
    source = {"model": SMOLLM2, "commit": SMOLLM2_COMMIT}
    content = source | {"max_tokens": MAX_TOKENS, "adapter": ADAPTER, "cases": cases}
    content["first_gradient"] = gradient_sample(model, cases[0]["prompt"], cases[0]["reply"])
    write_fixture(PARITY_FIXTURES / "smollm2.json", content)


if __name__ == "__main__":
    main()
