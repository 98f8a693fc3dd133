/** Stored bytes carry a checksum: a flipped bit in weights would otherwise pass as a slightly different model. */

import { crc32 } from "hash-wasm";

export interface Sealed {
  bytes: Uint8Array;
  crc32: string;
}

export async function seal(bytes: Uint8Array): Promise<Sealed> {
  return { bytes, crc32: await crc32(bytes) };
}

/** Undefined if the value is damaged. */
export async function unseal(value: unknown): Promise<Uint8Array | undefined> {
  const sealed = Object(value) as Partial<Sealed>;
  return sealed.bytes instanceof Uint8Array && (await crc32(sealed.bytes)) === sealed.crc32 ? sealed.bytes : undefined;
}
