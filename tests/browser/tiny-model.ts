/** A random Llama of a few kilobytes, as the files of a model folder. It never changes, unlike the pocket model. */

const SPECIAL = ["<unk>", "<end>", "<system>", "<user>", "<assistant>"];
const VOCABULARY = [...SPECIAL, ..."abcdefghijklmnopqrstuvwxyz "];
const [HIDDEN, INTERMEDIATE, BLOCKS] = [16, 32, 2];

export const TINY_CONFIG = {
  model_type: "llama",
  vocab_size: VOCABULARY.length,
  hidden_size: HIDDEN,
  intermediate_size: INTERMEDIATE,
  num_hidden_layers: BLOCKS,
  num_attention_heads: 2,
  max_position_embeddings: 256,
  tie_word_embeddings: true,
  eos_token_id: 1,
};

const TOKENIZER = {
  version: "1.0",
  added_tokens: SPECIAL.map((content, id) => ({
    ...{ id, content, special: true },
    ...{ single_word: false, lstrip: false, rstrip: false, normalized: false },
  })),
  decoder: { type: "Fuse" },
  model: {
    type: "BPE",
    unk_token: "<unk>",
    vocab: Object.fromEntries(VOCABULARY.map((token, id) => [token, id])),
    merges: [],
  },
};
const TEMPLATE =
  "{% for m in messages %}<{{ m.role }}>{{ m.content }}<end>{% endfor %}{% if add_generation_prompt %}<assistant>{% endif %}";

type Tensor = { name: string; shape: number[]; values: Float32Array };

function tensors(): Tensor[] {
  const block = (index: number) =>
    Object.entries({
      ...Object.fromEntries([..."qkvo"].map((name) => [`self_attn.${name}_proj`, [HIDDEN, HIDDEN]])),
      "mlp.gate_proj": [INTERMEDIATE, HIDDEN],
      "mlp.up_proj": [INTERMEDIATE, HIDDEN],
      "mlp.down_proj": [HIDDEN, INTERMEDIATE],
      input_layernorm: [HIDDEN],
      post_attention_layernorm: [HIDDEN],
    }).map(([name, shape]) => ({ name: `layers.${index}.${name}`, shape }));
  const shapes = [
    { name: "embed_tokens", shape: [VOCABULARY.length, HIDDEN] },
    ...Array.from({ length: BLOCKS }, (_, index) => block(index)).flat(),
    { name: "norm", shape: [HIDDEN] },
  ];
  let state = 1;
  const random = () => {
    state = (state * 48271) % 2147483647;
    return ((state % 129) - 64) / 256;
  };
  return shapes.map(({ name, shape: [rows = 0, columns] }) => ({
    name: `model.${name}.weight`,
    shape: columns ? [rows, columns] : [rows],
    values: columns ? Float32Array.from({ length: rows * columns }, random) : new Float32Array(rows).fill(1),
  }));
}

/** The format allows spaces after the header: `padding` of them make a large file of a small model. */
function safetensors(contents: Tensor[], padding: number): Buffer {
  let offset = 0;
  const entries = contents.map(({ name, shape, values }) => {
    offset += values.byteLength;
    return [name, { dtype: "F32", shape, data_offsets: [offset - values.byteLength, offset] }];
  });
  const header = Buffer.from(JSON.stringify(Object.fromEntries(entries)) + " ".repeat(padding));
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(header.length));
  return Buffer.concat([length, header, ...contents.map(({ values }) => Buffer.from(values.buffer))]);
}

export const json = (value: unknown) => Buffer.from(JSON.stringify(value));

export function tinyModel({ sharded = false, padding = 0 } = {}): Map<string, Buffer> {
  const files = new Map<string, Buffer>([
    ["config.json", json(TINY_CONFIG)],
    ["tokenizer.json", json(TOKENIZER)],
    ["tokenizer_config.json", json({ eos_token: "<end>", chat_template: TEMPLATE })],
  ]);
  const all = tensors();
  if (!sharded) return files.set("model.safetensors", safetensors(all, padding));
  const shardOf = (index: number) => `model-0000${(index % 2) + 1}-of-00002.safetensors`;
  for (const shard of [0, 1]) {
    const contents = all.filter((_, index) => index % 2 === shard);
    files.set(shardOf(shard), safetensors(contents, padding));
  }
  const weight_map = Object.fromEntries(all.map(({ name }, index) => [name, shardOf(index)]));
  return files.set("model.safetensors.index.json", json({ weight_map }));
}
