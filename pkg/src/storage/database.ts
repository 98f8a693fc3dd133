/** An IndexedDB database that may be missing, full or taken away at any time. */

import { type DBSchema, type IDBPDatabase, openDB } from "idb";

export interface DatabaseOptions<Schema extends DBSchema> {
  name: string;
  version: number;
  create(database: IDBPDatabase<Schema>): void;
  /** Called once, at the first failure to open or to write. */
  onFailure(error: unknown): void;
}

type Operation<Schema extends DBSchema, T> = (database: IDBPDatabase<Schema>) => Promise<T>;

export class Database<Schema extends DBSchema> {
  readonly #options: DatabaseOptions<Schema>;
  #connection: Promise<IDBPDatabase<Schema> | undefined> | undefined;
  #failure: { error: unknown } | undefined;

  constructor(options: DatabaseOptions<Schema>) {
    this.#options = options;
  }

  get failure(): { error: unknown } | undefined {
    return this.#failure;
  }

  /** Gives undefined if the operation fails. */
  async attempt<T>(operation: Operation<Schema, T>): Promise<T | undefined> {
    this.#connection ??= this.#open();
    const database = await this.#connection;
    try {
      return database && (await operation(database));
    } catch {
      return undefined;
    }
  }

  /** After one write fails, none is tried again: what is stored stays a whole prefix of what happened. */
  write<T>(operation: Operation<Schema, T>): Promise<T | undefined> {
    return this.attempt(async (database) => {
      try {
        return this.#failure ? undefined : await operation(database);
      } catch (error) {
        return this.#fail(error);
      }
    });
  }

  close(): void {
    void this.#connection?.then((database) => database?.close());
  }

  async #open(): Promise<IDBPDatabase<Schema> | undefined> {
    const { name, version, create } = this.#options;
    try {
      // Closing when asked lets a newer version, in another tab, upgrade the database.
      return await openDB<Schema>(name, version, { upgrade: create, blocking: () => this.close() });
    } catch (error) {
      return this.#fail(error);
    }
  }

  #fail(error: unknown): undefined {
    if (this.#failure) return;
    this.#failure = { error };
    this.#options.onFailure(error);
  }
}
