/** An open trainer, inside the worker. Its arguments were checked on the calling thread. */

import type { Pace, Reply, Session } from "../../wasm/thumbwheel.js";
import { messageOf, onAbort, unlessAborted } from "../errors.js";
import type { BatchReward, Notify, PreviewOrder, Sampling } from "../protocol.js";
import type {
  Feedback,
  Measurement,
  MeasureProgress,
  MeasureSizes,
  Message,
  Preview,
  ReplyState,
  Score,
  Settings,
  Update,
  Verdict,
} from "../types.js";
import { adapterFile, feedbackFile, reportFile } from "./exports.js";
import { reactionLine, verdictsOf } from "./journal.js";
import { Learning } from "./learning.js";
import type { Opened } from "./open.js";
import { type Priority, Scheduler } from "./scheduler.js";

export class Engine {
  readonly #state: Opened;
  readonly #notify: Notify;
  readonly #reward: BatchReward | undefined;
  readonly #scheduler = new Scheduler();
  readonly #learning: Learning;
  #published = "";

  constructor(state: Opened, notify: Notify, reward: BatchReward | undefined) {
    this.#state = state;
    this.#notify = notify;
    this.#reward = reward;
    this.#learning = new Learning(this.#scheduler, {
      pending: () => state.model.session.status().pending,
      step: (pace, signal) => this.#learn(pace, signal),
      onChange: () => this.publishStatus(),
      onFailure(error) {
        if (error instanceof WebAssembly.RuntimeError) throw error;
        notify("warning", { code: "learning_failed", message: `Learning stopped: ${messageOf(error)}` });
      },
    });
    this.#learning.wake();
  }

  publishStatus(): void {
    const { model, profile, system } = this.#state;
    const { active: learning, paused } = this.#learning;
    const status = { ...model.session.status(), learning, paused, system, persistent: profile.persistent };
    const json = JSON.stringify(status);
    if (json !== this.#published) this.#notify("status", status);
    this.#published = json;
  }

  /** Once a stream has shown text, aborting it ends the replies where they are, instead of discarding them. */
  async chat(id: string, sampling: Sampling, stream: boolean, signal: AbortSignal): Promise<Reply[]> {
    const { model, journal } = this.#state;
    const request = { ...sampling, messages: this.#withSystem(sampling.messages), id, time: Date.now() };
    const cancel = new AbortController();
    let shown = false;
    onAbort(signal, () => shown || cancel.abort());
    const onText = (index: number, text: string) => {
      if (stream && text) {
        shown = true;
        this.#notify("text", { chat: id, index, text });
      }
      return !signal.aborted;
    };
    // The replies are logged within the job, since the next chat's seed depends on their count.
    return this.#scheduler.run("chat", cancel.signal, async (pace) => {
      const replies = await model.use(
        (session) => session.chat(request, onText, pace),
        () => !shown,
      );
      await journal.inTurn(() =>
        journal.write(
          replies.map((reply) => model.session.encodeReply(reply)),
          "relaxed",
        ),
      );
      this.publishStatus();
      return replies;
    });
  }

  feedback(reply: string, feedback: Feedback): Promise<void> {
    return this.react((session) => verdictsOf(session, reply, feedback));
  }

  react(verdicts: (session: Session) => Verdict[]): Promise<void> {
    const { model, journal } = this.#state;
    return journal.inTurn(async () => {
      const lines = verdicts(model.session).map((verdict) => reactionLine(model.session, verdict));
      await journal.write(lines, "strict");
      this.#learning.wake();
    });
  }

  score(messages: Message[], signal: AbortSignal): Promise<Score> {
    const conversation = this.#withSystem(messages);
    return this.#run("chat", signal, (session, pace) => session.score(conversation, pace));
  }

  inspect(ids: string[], signal: AbortSignal): Promise<ReplyState[]> {
    return this.#run("inspect", signal, (session, pace) => session.inspect(ids, pace));
  }

  preview({ prompts, max_tokens, seed = this.#state.seed }: PreviewOrder, signal: AbortSignal): Promise<Preview[]> {
    const conversations = prompts.map((content) => this.#withSystem([{ role: "user", content }]));
    return this.#run("preview", signal, (session, pace) => session.preview({ conversations, max_tokens, seed }, pace));
  }

  /** As urgent as chat, so that no other work cuts into a timed run. */
  async measure(job: string, sizes: MeasureSizes, signal: AbortSignal): Promise<Measurement> {
    const onProgress = (progress: MeasureProgress) => this.#notify("measuring", { job, progress });
    const time = (session: Session, pace: Pace) => session.measure(sizes, onProgress, pace);
    const timings = sizes.cases?.length === 0 ? [] : await this.#run("chat", signal, time);
    return { ...this.#state.model.session.deviceState(), timings };
  }

  history(): Update[] {
    return this.#state.model.session.history();
  }

  async export(what: "adapter" | "feedback" | "report"): Promise<File> {
    const { model, journal } = this.#state;
    await journal.inTurn(() => journal.write([], "relaxed"));
    this.publishStatus();
    if (what === "feedback") return feedbackFile(model.lines);
    if (what === "report") return reportFile(model.session.report());
    return adapterFile(await this.#run("inspect", undefined, (session, pace) => session.exportAdapter(pace)));
  }

  async configure(settings: Settings): Promise<void> {
    const { model, journal, profile } = this.#state;
    if (settings.method !== undefined) model.session.setMethod(settings.method);
    if (settings.system !== undefined) this.#state.system = settings.system;
    await journal.inTurn(() => profile.saveSettings(settings));
    this.#learning.wake();
  }

  /** Counts reactions that were sent but are still being stored. */
  async idle(): Promise<void> {
    await this.#state.journal.inTurn(async () => {});
    return this.#learning.idle();
  }

  pause(): void {
    this.#learning.pause();
  }

  resume(): void {
    this.#learning.resume();
  }

  reset(): Promise<void> {
    const { model, journal } = this.#state;
    return journal.inTurn(async () => {
      await this.#learning.suspend(() => journal.write([model.session.encodeReset(Date.now())], "strict"));
      this.#learning.wake();
    });
  }

  /** Lets every write under way finish. */
  async close(): Promise<void> {
    await this.#learning.stop();
    await this.#state.journal.inTurn(async () => {});
  }

  #run<T>(
    priority: Priority,
    signal: AbortSignal | undefined,
    work: (session: Session, pace: Pace) => Promise<T>,
  ): Promise<T> {
    return this.#scheduler.run(priority, signal, (pace) => this.#state.model.use((session) => work(session, pace)));
  }

  #withSystem(messages: Message[]): Message[] {
    const { system } = this.#state;
    if (system === null || messages.some(({ role }) => role === "system")) return messages;
    return [{ role: "system", content: system }, ...messages];
  }

  async #learn(pace: Pace, signal: AbortSignal): Promise<boolean> {
    const { model, journal } = this.#state;
    const own = this.#reward;
    // A reward function that never answers must not block reset or dispose.
    const reward: BatchReward | undefined = own && ((candidates) => unlessAborted(own(candidates), signal));
    const update = await model.use((session) => session.learn(pace, reward));
    if (!update) return false;
    await journal.saveCheckpoint(model.takeCheckpoint());
    this.publishStatus();
    this.#notify("update", update);
    return true;
  }
}
