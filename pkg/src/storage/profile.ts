/** A profile as one model sees it: the log that all models share, and its own checkpoint and settings. */

import type { DBSchema } from "idb";
import { messageOf, ThumbwheelError } from "../errors.js";
import type { Settings } from "../types.js";
import { Database } from "./database.js";
import { holdLock } from "./locks.js";
import type { Sealed } from "./sealed.js";

/** After a reload, the old page's worker may hold the lock for a moment: browsers give it 2 s to end. */
const LOCK_PATIENCE_MS = 4000;

export interface StoredSettings extends Settings {
  seed?: number;
}

interface Schema extends DBSchema {
  log: { key: number; value: string };
  checkpoints: { key: string; value: Sealed };
  settings: { key: string; value: StoredSettings };
}

function isNewerDatabase(error: unknown): boolean {
  return error instanceof DOMException && error.name === "VersionError";
}

/** With no database (the profile "memory", or after a failure), reads find nothing and writes do nothing. */
export class Profile {
  readonly #model: string;
  readonly #database: Database<Schema> | undefined;
  #lastKey = 0;

  private constructor(model: string, database?: Database<Schema>) {
    this.#model = model;
    this.#database = database;
  }

  static async open(name: string | undefined, model: string, onFailure: (why: string) => void): Promise<Profile> {
    if (name === undefined) return new Profile(model);
    if ((await holdLock(`thumbwheel:profile:${JSON.stringify([name, model])}`, LOCK_PATIENCE_MS)) === "busy") {
      throw new ThumbwheelError(
        "profile_in_use",
        `The profile "${name}" is already open with ${model}, in another tab or trainer. Close that one first.`,
      );
    }
    const database = new Database<Schema>({
      name: `thumbwheel:profile:${name}`,
      version: 1,
      create(created) {
        created.createObjectStore("log", { autoIncrement: true });
        created.createObjectStore("checkpoints");
        created.createObjectStore("settings");
      },
      onFailure: (error) => isNewerDatabase(error) || onFailure(messageOf(error)),
    });
    await database.attempt(async () => {});
    if (isNewerDatabase(database.failure?.error)) {
      throw new ThumbwheelError("newer_format", `A newer Thumbwheel wrote the profile "${name}". Update to open it.`);
    }
    return new Profile(model, database);
  }

  get persistent(): boolean {
    return this.#database !== undefined && !this.#database.failure;
  }

  /**
   * Stores `lines`, and returns the records before them that this object has not yet seen: at first the whole log, later
   * what other models' trainers wrote. One transaction does both, so every trainer sees the log in its stored order.
   */
  async exchange(lines: string[], durability: IDBTransactionDurability): Promise<unknown[]> {
    const unseen = await this.#database?.write(async (database) => {
      const { store, done } = database.transaction("log", "readwrite", { durability });
      const after = IDBKeyRange.lowerBound(this.#lastKey, true);
      const run = async () => {
        const [keys, records] = await Promise.all([store.getAllKeys(after), store.getAll(after)]);
        for (const line of lines) keys.push(await store.add(line));
        return { records, lastKey: keys.at(-1) };
      };
      const [{ records, lastKey }] = await Promise.all([run(), done]);
      this.#lastKey = lastKey ?? this.#lastKey;
      return records;
    });
    return unseen ?? [];
  }

  async checkpoint(): Promise<unknown> {
    return this.#database?.attempt((database) => database.get("checkpoints", this.#model));
  }

  async saveCheckpoint(checkpoint: Sealed): Promise<void> {
    await this.#database?.write((database) => database.put("checkpoints", checkpoint, this.#model));
  }

  /** Leaves out any field that is damaged. */
  async settings(): Promise<StoredSettings> {
    const stored = await this.#database?.attempt((database) => database.get("settings", this.#model));
    const { method, system, seed } = Object(stored) as Record<string, unknown>;
    return {
      ...(typeof method === "string" && { method }),
      ...(typeof system === "string" && { system }),
      ...(typeof seed === "number" && { seed: seed >>> 0 }),
    };
  }

  async saveSettings(changes: StoredSettings): Promise<void> {
    const settings = { ...(await this.settings()), ...changes };
    await this.#database?.write((database) => database.put("settings", settings, this.#model));
  }
}
