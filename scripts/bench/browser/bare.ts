/** The bare SIMD kernel of benchmarks/bare: what this browser can do with nothing else in the way. */

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { ensureWasmTarget } from "../../rust.ts";
import { ROOT, run, TOOLS } from "../../shell.ts";
import type { Model } from "../model.ts";
import type { Turn } from "../rounds.ts";

export const BARE_BUILDS = { plain: "+simd128", relaxed: "+simd128,+relaxed-simd" };
const MATMUL_FLOPS = 2 * 64 * 576 * 1536;

/** Gives the folder with a file for each build. */
export function buildBare(): string {
  ensureWasmTarget();
  const folder = join(TOOLS, "bare");
  mkdirSync(folder, { recursive: true });
  const wasm = ["--edition", "2024", "--target", "wasm32-unknown-unknown", "--crate-type", "cdylib", "-O"];
  for (const [build, features] of Object.entries(BARE_BUILDS)) {
    const out = ["-o", join(folder, `${build}.wasm`)];
    run("rustc", [join(ROOT, "benchmarks/bare/kernel.rs"), ...wasm, "-C", `target-feature=${features}`, ...out]);
  }
  return folder;
}

/** Runs in the page. Gives a function that times one export, in seconds a call. */
async function openKernel({ build, bytes, name }: { build: string; bytes: number; name: string }) {
  const { instance } = await WebAssembly.instantiateStreaming(fetch(`/bare/${build}.wasm`));
  const [prepare, kernel] = [instance.exports.prepare as (bytes: number) => void, instance.exports[name] as () => void];
  prepare(bytes);
  // The optimised code is compiled in the background, and takes over at a later call.
  for (let call = 0; call < 3; call++) {
    kernel();
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  return () => {
    const start = performance.now();
    let calls = 0;
    for (; performance.now() - start < 500; calls++) kernel();
    return (performance.now() - start) / 1000 / calls;
  };
}

/** Its readings are GB/s for each kind of weights, and GFLOP/s. */
export async function openBare(page: Page, build: string, model: Model): Promise<Turn> {
  async function rate(name: string, bytes: number, work: number) {
    const kernel = await page.evaluateHandle(openKernel, { build, bytes, name });
    return async () => work / 1e9 / (await kernel.evaluate((time) => time()));
  }
  const published = await rate("stream_bf16", model.bytes("published"), model.bytes("published"));
  const int8 = await rate("stream_int8", model.bytes("int8"), model.bytes("int8"));
  const matmul = await rate("matmul", model.bytes("int8"), MATMUL_FLOPS);
  return async () => ({ published: await published(), int8: await int8(), matmul: await matmul() });
}
