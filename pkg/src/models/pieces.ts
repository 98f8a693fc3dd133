/** The cached pieces of one of a model's files. Each is checked whenever it is read. */

import { xxhash64 } from "hash-wasm";
import type { Folder } from "../storage/files.js";
import { seal, unseal } from "../storage/sealed.js";
import type { FiledPiece, ModelCache } from "./cache.js";
import { PIECE_BYTES } from "./download.js";

/** Opening a piece takes several round trips to other processes, which then pass while earlier pieces are used. */
const PIECES_AT_ONCE = 4;

export class Pieces {
  readonly #cache: ModelCache;
  readonly #key: string;
  readonly #folder: Promise<Folder | undefined>;
  #filesWork = true;

  constructor(cache: ModelCache, key: string) {
    this.#cache = cache;
    this.#key = key;
    this.#folder = cache.folderOf(key);
  }

  /** Those before `end`, up to the first that is missing or damaged. Each is valid only until the next is asked for. */
  async *read(end: number): AsyncGenerator<Uint8Array> {
    const coming: Promise<Uint8Array | undefined>[] = [];
    let next = 0;
    const ask = (spare?: Uint8Array) => {
      const length = Math.min(PIECE_BYTES, end - next * PIECE_BYTES);
      if (length > 0) coming.push(this.#get(next++, spare?.subarray(0, length) ?? new Uint8Array(length)));
    };
    try {
      for (let count = 0; count < PIECES_AT_ONCE; count++) ask();
      for (let piece = await coming.shift(); piece; piece = await coming.shift()) {
        yield piece;
        ask(piece);
      }
    } finally {
      // They may be moving pieces, and the caller may be about to drop the file.
      await Promise.all(coming);
    }
  }

  async put(index: number, bytes: Uint8Array): Promise<void> {
    if (!(await this.#putInFile(index, bytes))) await this.#cache.putPiece(this.#key, index, await seal(bytes));
  }

  async #get(index: number, into: Uint8Array): Promise<Uint8Array | undefined> {
    const record = await this.#cache.piece(this.#key, index);
    const expected = (Object(record) as Partial<FiledPiece>).xxhash64;
    if (expected !== undefined) {
      const found = await (await this.#folder)?.read(`${index}`, into);
      return found && (await xxhash64(into)) === expected ? into : undefined;
    }
    const bytes = await unseal(record);
    if (bytes?.length !== into.length) return undefined;
    // So that the next start is a quick one.
    await this.#putInFile(index, bytes);
    return bytes;
  }

  async #putInFile(index: number, bytes: Uint8Array): Promise<boolean> {
    const folder = await this.#folder;
    if (!folder || !this.#filesWork) return false;
    const written = await folder.write(`${index}`, bytes);
    if (written && (await this.#cache.putPiece(this.#key, index, { xxhash64: await xxhash64(bytes) }))) return true;
    if (written) await folder.remove(`${index}`);
    this.#filesWork = false;
    return false;
  }
}
