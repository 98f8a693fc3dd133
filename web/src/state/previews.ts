import { computed, effect, type ReadonlySignal, signal } from "@preact/signals";
import type { Preview, Trainer, TrainerStatus } from "thumbwheel";
import { explain, type Problem } from "../content/problems.ts";

const MAX_TOKENS = 64;
/** A rater in full flow would abort each refresh, so wait for a lull. */
const LULL_MS = 300;

export interface PreviewRow {
  prompt: string;
  answer: Preview | undefined;
}

/** FNV-1a. Each prompt has a seed of its own, or all replies would start with the same luck. */
function seedOf(prompt: string): number {
  return [...prompt].reduce((hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 16777619), 2166136261) >>> 0;
}

/** Unrated prompts, answered by the base model and by the latest version whenever learning is idle. */
export class Previews {
  readonly rows: ReadonlySignal<PreviewRow[]>;
  readonly problem = signal<Problem | null>(null);
  readonly close: () => void;

  readonly #answers = signal<ReadonlyMap<string, Preview>>(new Map());
  readonly #restarts = signal(0);

  constructor(
    private readonly trainer: Trainer,
    status: ReadonlySignal<TrainerStatus>,
    prompts: ReadonlySignal<string[]>,
  ) {
    this.rows = computed(() => prompts.value.map((prompt) => ({ prompt, answer: this.#answers.value.get(prompt) })));
    // A string, so that the effect below runs only when the work to do really differs.
    const work = computed(() => {
      const { learning, version } = status.value;
      return learning ? null : [this.#restarts.value, version, ...prompts.value].join("\n");
    });
    this.close = effect(() => {
      if (work.value === null) return;
      const controller = new AbortController();
      const timer = setTimeout(() => this.#refresh(controller.signal), LULL_MS);
      return () => {
        clearTimeout(timer);
        controller.abort();
      };
    });
  }

  /** For when every answer is void: after a reset, or under a new system prompt. */
  restart(): void {
    this.#answers.value = new Map();
    this.#restarts.value++;
  }

  /** One prompt at a time, stalest first, so that a slow machine makes headway between reactions. */
  async #refresh(signal: AbortSignal): Promise<void> {
    const versionOf = (row: PreviewRow) => row.answer?.version ?? -1;
    const stale = this.rows.value.filter((row) => versionOf(row) !== this.trainer.status.version);
    this.problem.value = null;
    try {
      for (const { prompt } of stale.sort((a, b) => versionOf(a) - versionOf(b))) {
        const request = { prompts: [prompt], max_tokens: MAX_TOKENS, seed: seedOf(prompt) };
        const [answer] = await this.trainer.preview(request, { signal });
        if (signal.aborted) return;
        if (answer) this.#answers.value = new Map(this.#answers.value).set(prompt, answer);
      }
    } catch (error) {
      if (!signal.aborted) this.problem.value = explain(error);
    }
  }
}
