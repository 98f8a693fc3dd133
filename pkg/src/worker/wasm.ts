/** Fetches and starts the one build of the Wasm that this browser can run. */

import init, { allowRelaxedSimd } from "../../wasm/thumbwheel.js";
import { messageOf, ThumbwheelError } from "../errors.js";

/** `(module (func (param v128) (result v128) (f32x4.relaxed_madd (local.get 0) (local.get 0) (local.get 0))))` */
const RELAXED_SIMD_PROBE = Uint8Array.from([
  ...[0x00, 0x61, 0x73, 0x6d, 0x01, 0x00, 0x00, 0x00],
  ...[0x01, 0x06, 0x01, 0x60, 0x01, 0x7b, 0x01, 0x7b],
  ...[0x03, 0x02, 0x01, 0x00],
  ...[0x0a, 0x0d, 0x01, 0x0b, 0x00, 0x20, 0x00, 0x20, 0x00, 0x20, 0x00, 0xfd, 0x85, 0x02, 0x0b],
]);

export async function startWasm(): Promise<void> {
  const relaxed = globalThis.WebAssembly?.validate(RELAXED_SIMD_PROBE);
  // Bundlers find each file by its literal path, which is relative to the built worker.
  const url = relaxed
    ? new URL("./thumbwheel_bg.wasm", import.meta.url)
    : new URL("./thumbwheel_plain.wasm", import.meta.url);
  try {
    await init({ module_or_path: url });
  } catch (error) {
    const advice = "It needs WebAssembly with SIMD, and a page whose policy allows 'wasm-unsafe-eval'";
    throw new ThumbwheelError("worker_failed", `${url} did not load (${messageOf(error)}). ${advice}.`);
  }
  if (relaxed) allowRelaxedSimd();
}
