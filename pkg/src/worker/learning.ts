/** The background loop that learns each waiting reaction in turn. */

import type { Pace } from "../../wasm/thumbwheel.js";
import { ThumbwheelError } from "../errors.js";
import type { Scheduler } from "./scheduler.js";

export interface Learner {
  pending(): number;
  /** Learns one reaction, and stores the result. False if there was none. */
  step(pace: Pace, signal: AbortSignal): Promise<boolean>;
  onChange(): void;
  onFailure(error: unknown): void;
}

export class Learning {
  readonly #scheduler: Scheduler;
  readonly #learner: Learner;
  #run: { stop: AbortController; ended: Promise<void> } | undefined;
  #waiters: { resolve(): void; reject(error: unknown): void }[] = [];
  #failure: { error: unknown } | undefined;
  #suspensions = 0;
  #paused = false;

  constructor(scheduler: Scheduler, learner: Learner) {
    this.#scheduler = scheduler;
    this.#learner = learner;
  }

  get paused(): boolean {
    return this.#paused;
  }

  get active(): boolean {
    return this.#run !== undefined && !this.#paused;
  }

  /** Call after any change that gives it work, or that may cure a failure. */
  wake(): void {
    this.#failure = undefined;
    this.#advance();
  }

  /** The step under way is held, not dropped: dropping it restarts the optimiser, so timing would change the run. */
  pause(): void {
    this.#paused = true;
    this.#scheduler.hold("learning", true);
    this.#advance();
  }

  resume(): void {
    this.#paused = false;
    this.#scheduler.hold("learning", false);
    this.wake();
  }

  /** Drops the step under way, and starts no other until `work` is done. */
  async suspend(work: () => Promise<void>): Promise<void> {
    this.#suspensions++;
    try {
      this.#run?.stop.abort();
      await this.#run?.ended;
      await work();
    } finally {
      this.#suspensions--;
      this.#advance();
    }
  }

  /** For good. */
  stop(): Promise<void> {
    this.#suspensions++;
    return this.suspend(async () => {});
  }

  idle(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiters.push({ resolve, reject });
      this.#advance();
    });
  }

  #advance(): void {
    const free = !this.#run && this.#suspensions === 0;
    const pending = this.#learner.pending();
    if (free && pending > 0 && !this.#paused && !this.#failure) this.#start();
    this.#learner.onChange();
    if (this.active || this.#suspensions > 0) return;
    for (const { resolve, reject } of this.#waiters.splice(0)) {
      if (pending === 0) resolve();
      else if (this.#failure) reject(this.#failure.error);
      else reject(new ThumbwheelError("paused", `Learning is paused, with ${pending} waiting. Call resume() first.`));
    }
  }

  #start(): void {
    const stop = new AbortController();
    const ended = this.#scheduler
      .run("learning", stop.signal, async (pace) => {
        while (await this.#learner.step(pace, stop.signal)) await pace();
      })
      .catch((error) => {
        if (stop.signal.aborted) return;
        this.#failure = { error };
        this.#learner.onFailure(error);
      })
      .then(() => {
        this.#run = undefined;
        this.#advance();
      });
    this.#run = { stop, ended };
  }
}
