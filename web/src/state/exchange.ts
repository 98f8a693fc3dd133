import { batch, computed, signal } from "@preact/signals";
import type { FinishReason, Message, Rating, ReplyState, Trainer } from "thumbwheel";
import { explain, type Problem } from "../content/problems.ts";
import { attempt } from "./notices.ts";

const RATINGS = ["up", "down", "love"] as const satisfies Rating[];
const COMPARISONS = ["first", "second", "both-good", "both-bad"] as const;
const LINKS = ["fresh", "follows", "repeats"] as const;

export type Choice = Rating | (typeof COMPARISONS)[number];
/** How an exchange stands to the one before: it starts anew, follows on, or answers the same prompt again. */
export type Link = (typeof LINKS)[number];

export interface Reply {
  id: string;
  text: string;
  finish: FinishReason | null;
}

export interface SavedExchange {
  prompt: string;
  link: Link;
  version: number;
  replies: Reply[];
  choice: Choice | null;
}

export function isSavedExchange({ prompt, link, version, replies, choice }: SavedExchange): boolean {
  return (
    typeof prompt === "string" &&
    LINKS.includes(link) &&
    Number.isInteger(version) &&
    [1, 2].includes(replies.length) &&
    replies.every(({ id, text }) => typeof id === "string" && typeof text === "string") &&
    [null, ...RATINGS, ...COMPARISONS].includes(choice)
  );
}

function isRating(choice: Choice): choice is Rating {
  return RATINGS.some((rating) => rating === choice);
}

function standingChoice({ id, rating, comparison }: ReplyState): Choice | null {
  const verdict = (comparison ?? rating)?.verdict;
  if (verdict?.kind === "rating") return verdict.rating;
  if (verdict?.kind === "preference") return verdict.chosen === id ? "first" : "second";
  if (verdict?.kind === "tie") return verdict.good ? "both-good" : "both-bad";
  return null;
}

let created = 0;

/** One prompt, its one or two replies, and the user's reaction to them. */
export class Exchange {
  readonly key = created++;
  readonly phase = signal<"waiting" | "writing" | "done">("waiting");
  readonly version = signal(0);
  readonly replies = signal<readonly Reply[]>([]);
  readonly problem = signal<Problem | null>(null);
  readonly choice = signal<Choice | null>(null);
  /** What the trainer knows of each reply: null until asked, empty if its log has lost them. */
  readonly states = signal<readonly ReplyState[] | null>(null);
  readonly showsChanges = signal(false);
  readonly answered = computed(() => this.phase.value === "done" && this.replies.value.length > 0);

  readonly #controller = new AbortController();
  /** Settles when every reaction so far has reached the trainer. */
  #sent: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly trainer: Trainer,
    readonly prompt: string,
    readonly link: Link,
  ) {}

  static restore(trainer: Trainer, saved: SavedExchange): Exchange {
    const exchange = new Exchange(trainer, saved.prompt, saved.link);
    exchange.version.value = saved.version;
    exchange.replies.value = saved.replies;
    exchange.choice.value = saved.choice;
    exchange.phase.value = "done";
    return exchange;
  }

  save(): SavedExchange {
    const { prompt, link, version, replies, choice } = this;
    return { prompt, link, version: version.value, replies: [...replies.value], choice: choice.value };
  }

  /** The turns that later prompts see. Of two replies, the conversation goes on from the preferred one. */
  turns(): Message[] {
    const reply = this.replies.value[this.choice.value === "second" ? 1 : 0];
    if (!reply?.text) return [];
    return [
      { role: "user", content: this.prompt },
      { role: "assistant", content: reply.text },
    ];
  }

  async write(context: Message[], n: number, maxTokens: number): Promise<void> {
    const { signal } = this.#controller;
    if (signal.aborted) return;
    batch(() => {
      this.version.value = this.trainer.status.version;
      this.replies.value = Array.from({ length: n }, () => ({ id: "", text: "", finish: null }));
      this.phase.value = "writing";
    });
    try {
      const messages: Message[] = [...context, { role: "user", content: this.prompt }];
      const request = { messages, n, max_tokens: maxTokens, stream: true } as const;
      for await (const { choices } of await this.trainer.chat.completions.create(request, { signal })) {
        for (const { id, index, delta, finish_reason } of choices) {
          const text = (this.replies.value[index]?.text ?? "") + (delta.content ?? "");
          this.replies.value = this.replies.value.with(index, { id, text, finish: finish_reason });
        }
      }
    } catch (error) {
      if (!signal.aborted) this.problem.value = explain(error);
    }
    // Replies that failed, or were stopped before any text, never reached the log and cannot be rated.
    if (this.replies.value.every(({ finish, text }) => !finish || (finish === "aborted" && !text))) {
      this.replies.value = [];
    }
    this.phase.value = "done";
  }

  stop(): void {
    this.#controller.abort();
    if (this.phase.value === "waiting") this.phase.value = "done";
  }

  /** The button shows at once. Pressing a rating again takes it back. */
  async choose(pressed: Choice): Promise<void> {
    const before = this.choice.value;
    if (pressed === before && !isRating(pressed)) return;
    const choice = pressed === before ? null : pressed;
    batch(() => {
      this.choice.value = choice;
      this.showsChanges.value = choice !== null;
      this.states.value = this.states.value?.map((state) => ({ ...state, rating: null, comparison: null })) ?? null;
    });
    const sent = this.#sent.then(() => attempt("That reaction was not saved", () => this.#send(choice)));
    this.#sent = sent;
    if (!(await sent) && this.#sent === sent) this.choice.value = before;
  }

  #send(choice: Choice | null): Promise<void> {
    const [first = "", second = ""] = this.replies.value.map((reply) => reply.id);
    if (choice === null || isRating(choice)) return this.trainer.feedback(first, { rating: choice });
    if (choice === "first") return this.trainer.prefer(first, second);
    if (choice === "second") return this.trainer.prefer(second, first);
    return this.trainer.tie(first, second, choice === "both-good" ? "good" : "bad");
  }

  /** Fetches scores and changes. Where the page's copy and the log disagree about a button, the log wins. */
  async inspect(): Promise<void> {
    const sent = this.#sent;
    await sent;
    const states = await this.trainer.inspect(this.replies.value.map((reply) => reply.id));
    if (this.#sent !== sent) return;
    batch(() => {
      this.states.value = states;
      this.choice.value = states[0] ? standingChoice(states[0]) : null;
    });
  }
}
