/** The model's folder, and the least work that it asks of any engine. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Weights } from "./suite.ts";

export const TRAINED_BLOCKS = 8;

/** A step's replies, of which one is new. All share the system prompt. */
export interface StepSize {
  systemTokens: number;
  promptTokens: number;
  replyTokens: number;
  replies: number;
}

export class Model {
  readonly folder: string;
  readonly #blocks: number;
  readonly #blockWeights: number;
  readonly #headWeights: number;

  constructor(folder: string) {
    const config = JSON.parse(readFileSync(join(folder, "config.json"), "utf8"));
    const hidden: number = config.hidden_size;
    const keys = (hidden / config.num_attention_heads) * config.num_key_value_heads;
    this.folder = folder;
    this.#blocks = config.num_hidden_layers;
    this.#blockWeights = hidden * (2 * hidden + 2 * keys + 3 * config.intermediate_size);
    this.#headWeights = hidden * config.vocab_size;
  }

  /** All the matrices, each of which is read once a token. The head is also the embedding. */
  bytes(weights: Weights): number {
    return (this.#blocks * this.#blockWeights + this.#headWeights) * (weights === "int8" ? 1 : 2);
  }

  /** Products with frozen weights alone: attention, the adapter, norms and softmax count as overhead. */
  stepWork({ systemTokens, promptTokens, replyTokens, replies }: StepSize): { flops: number; formula: string } {
    // A reply's last token predicts nothing, and so needs no row.
    const newRows = promptTokens + replyTokens - 1;
    const rows = systemTokens + replies * newRows;
    const blockRows = 2 * TRAINED_BLOCKS * rows + this.#blocks * newRows;
    const headRows = 2 * replies * replyTokens + replyTokens;
    const flops = 2 * (this.#blockWeights * blockRows + this.#headWeights * headRows);
    const millions = (weights: number) => `${(weights / 1e6).toFixed(2)}M`;
    const formula =
      `2 × (${millions(this.#blockWeights)} weights a block × (${TRAINED_BLOCKS} blocks × ${rows} unique rows, forward ` +
      `and back, + ${this.#blocks} blocks × ${newRows} rows of the new reply's reference pass) + ` +
      `${millions(this.#headWeights)} in the head × (${replies * replyTokens} reply rows, twice, + ${replyTokens}))`;
    return { flops, formula };
  }
}
