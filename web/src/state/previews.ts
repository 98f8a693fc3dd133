import { computed, effect, type ReadonlySignal, signal } from "@preact/signals";
import type { Preview, Trainer, TrainerStatus } from "thumbwheel";
import { explain, type Problem } from "../content/problems.ts";
import { measuring } from "./view.ts";

const MAX_TOKENS = 64;
/** Four replies at once cost little more than one. */
const BATCH_SIZE = 4;
/** A rater in full flow would abort each refresh, so wait for a lull. */
const LULL_MS = 300;

export interface PreviewRow {
  prompt: string;
  answer: Preview | undefined;
}

/** Unrated prompts, answered by the base model and by the latest version whenever learning is idle. */
export class Previews {
  readonly rows: ReadonlySignal<PreviewRow[]>;
  readonly problem = signal<Problem | null>(null);
  readonly close: () => void;

  readonly #answers = signal<ReadonlyMap<string, Preview | undefined>>(new Map());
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
      return learning || measuring.value ? null : [this.#restarts.value, version, ...prompts.value].join("\n");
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

  /** A batch at a time, stalest first, so that a slow machine makes headway between reactions. */
  async #refresh(signal: AbortSignal): Promise<void> {
    const rows = this.rows.value;
    const batches = Array.from({ length: Math.ceil(rows.length / BATCH_SIZE) }, (_, seed) => {
      const batch = rows.slice(seed * BATCH_SIZE, (seed + 1) * BATCH_SIZE);
      const version = Math.min(...batch.map((row) => row.answer?.version ?? -1));
      return { seed, version, prompts: batch.map((row) => row.prompt) };
    });
    const stale = batches.filter(({ version }) => version !== this.trainer.status.version);
    this.problem.value = null;
    try {
      for (const { prompts, seed } of stale.sort((a, b) => a.version - b.version)) {
        const answers = await this.trainer.preview({ prompts, seed, max_tokens: MAX_TOKENS }, { signal });
        if (signal.aborted) return;
        const fresh = prompts.map((prompt, index) => [prompt, answers[index]] as const);
        this.#answers.value = new Map([...this.#answers.value, ...fresh]);
      }
    } catch (error) {
      if (!signal.aborted) this.problem.value = explain(error);
    }
  }
}
