"""Writes a checkpoint as a folder that Transformers.js loads, with onnxruntime-genai's fused graph."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import onnx
from onnxruntime.quantization import QuantType, quantize_dynamic

TEXT_FILES = ["config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json"]
# The builder's precision, target and options. It writes fp16 only for a GPU, but that graph runs on a CPU too.
BUILDS = {
    "fp32": ("fp32", "cpu", []),
    "fp16": ("fp16", "webgpu", []),
    "int8-dynamic": ("fp32", "cpu", ["shared_embeddings=false"]),
    "int8-blocks": ("int8", "cpu", ["accuracy_level=4", "block_size=64"]),
}


def build(checkpoint: Path, variant: str, scratch: Path) -> Path:
    precision, target, options = BUILDS[variant]
    command = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-i", str(checkpoint), "-o", str(scratch)]
    command += ["-p", precision, "-e", target, "-c", str(scratch / "cache")]
    # With a pruned head, reading a prompt computes the logits of its last token alone, as the other engines do.
    command += ["--extra_options", "prune_lm_head=true", "hf_token=false", *options]
    builder = subprocess.run(command, capture_output=True, text=True, check=False)
    if builder.returncode:
        sys.exit(builder.stderr)
    built = scratch / "model.onnx"
    if variant != "int8-dynamic":
        return built
    quantized = scratch / "quantized.onnx"
    # Shape inference does not know the fused operators.
    types = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(built, quantized, per_channel=True, weight_type=QuantType.QInt8, extra_options=types)
    return quantized


def state_head_size(model: Any, checkpoint: Path) -> None:
    """The builder leaves it symbolic, and Transformers.js would then make an empty cache of width 0."""
    config = json.loads((checkpoint / "config.json").read_text(encoding="utf-8"))
    for value in [*model.graph.input, *model.graph.output]:
        if value.name.startswith(("past_key_values.", "present.")):
            value.type.tensor_type.shape.dim[3].dim_value = config["hidden_size"] // config["num_attention_heads"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("variant", choices=BUILDS)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()

    (args.out / "onnx").mkdir(parents=True)
    for name in TEXT_FILES:
        shutil.copyfile(args.checkpoint / name, args.out / name)
    with tempfile.TemporaryDirectory() as scratch:
        model = onnx.load(build(args.checkpoint, args.variant, Path(scratch)))
    state_head_size(model, args.checkpoint)
    onnx.save(model, args.out / "onnx/model.onnx", save_as_external_data=True, location="model.onnx_data")


if __name__ == "__main__":
    main()
