/** Keeps the session and the profile in step: a record is checked, then stored, and only then takes effect. */

import type { Session } from "../../wasm/thumbwheel.js";
import { codeOf, messageOf, ThumbwheelError } from "../errors.js";
import { randomId, type Warn } from "../protocol.js";
import type { Profile } from "../storage/profile.js";
import { seal, unseal } from "../storage/sealed.js";
import type { Feedback, Verdict } from "../types.js";
import type { LiveModel } from "./model.js";

export function reactionLine(session: Session, verdict: Verdict): string {
  return session.encodeReaction({ id: randomId(), time: Date.now(), rater: "user", verdict });
}

export function verdictsOf(session: Session, reply: string, { rating, edit, spans, comment }: Feedback): Verdict[] {
  const [state] = session.standing([reply]);
  if (!state) throw new ThumbwheelError("unknown_reply", `There is no reply "${reply}". Use the id of a choice.`);
  const verdicts: Verdict[] = [];
  if (rating) verdicts.push({ kind: "rating", reply, rating });
  if (rating === null && state.rating) verdicts.push({ kind: "retraction", reaction: state.rating.id });
  if (edit) verdicts.push({ kind: "edit", reply, text: edit });
  if (spans) verdicts.push({ kind: "spans", reply, spans: [...spans] });
  if (comment) verdicts.push({ kind: "comment", reply, text: comment });
  return verdicts;
}

export class Journal {
  readonly #model: LiveModel;
  readonly #profile: Profile;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(model: LiveModel, profile: Profile) {
    this.#model = model;
    this.#profile = profile;
  }

  /** Brings a new session to where the profile left off. Writes nothing. */
  async recover(warn: Warn): Promise<void> {
    const newer = this.#model.replay(await this.#profile.exchange([], "relaxed"));
    if (newer) throw newer;
    const stored = await this.#profile.checkpoint();
    if (stored === undefined) return;
    try {
      const checkpoint = await unseal(stored);
      if (!checkpoint) throw new ThumbwheelError("corrupt_file", "its checksum is wrong");
      this.#model.restore(checkpoint);
    } catch (error) {
      if (codeOf(error) === "newer_format" || codeOf(error) === "internal") throw error;
      warn("checkpoint_rebuilt", `The saved adapter is being learnt again from your reactions: ${messageOf(error)}`);
    }
  }

  /** Runs changes one at a time, in the order asked. */
  inTurn<T>(change: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(change);
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Call inside `inTurn`. "strict" waits for the disk. */
  async write(lines: string[], durability: IDBTransactionDurability): Promise<void> {
    this.#model.replay(await this.#profile.exchange(lines, durability));
    for (const line of lines) this.#model.append(line);
  }

  async saveCheckpoint(checkpoint: Uint8Array): Promise<void> {
    if (this.#profile.persistent) await this.#profile.saveCheckpoint(await seal(checkpoint));
  }
}
