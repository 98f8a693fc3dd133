/** From one compiled module to the two files that ship. */

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type Binaryen from "binaryen";
import { TaskError } from "./shell.ts";

/** With and without relaxed SIMD. A visitor fetches one of them. */
export const WASM_FILES = { relaxed: "thumbwheel_bg.wasm", plain: "thumbwheel_plain.wasm" };

/** The relaxed instructions that the kernels ask for by name. */
const INTENDED = ["f32x4.relaxed_madd", "i8x16.relaxed_swizzle"];

/** LLVM lends one function's features to its neighbours. An instruction that it chose could be on the plain path. */
function refuseStrays(binaryen: typeof Binaryen, module: Binaryen.Module): void {
  for (let index = 0; index < module.getNumFunctions(); index++) {
    const { name, body } = binaryen.getFunctionInfo(module.getFunctionByIndex(index));
    if (!body || !name.includes("thumbwheel_kernels::cpu")) continue;
    const relaxed = binaryen.emitText(body).match(/\b[if]\d+x\d+\.(relaxed_|laneselect|dot_i8x16)\w*/g);
    const stray = relaxed?.find((instruction) => !INTENDED.includes(instruction));
    if (stray) throw new TaskError(`The compiler put ${stray} in ${name}, where it may trap without relaxed SIMD.`);
  }
}

/**
 * Replaces what wasm-bindgen left in `folder`, which must still have its functions' names. No optimising pass runs:
 * they take minutes, and the order of the kernels' instructions is what keeps their sums in registers.
 */
export async function writeWasmFiles(folder: string): Promise<void> {
  const { default: binaryen } = await import("binaryen");
  const { RelaxedSIMD } = binaryen.Features;
  const module = binaryen.readBinary(readFileSync(join(folder, WASM_FILES.relaxed)));
  try {
    module.setFeatures(module.getFeatures() | RelaxedSIMD);
    refuseStrays(binaryen, module);
    // The copies of a generic function then lie side by side, where gzip finds them. That saves a tenth.
    module.runPasses(["reorder-functions-by-name", "strip-target-features"]);
    writeFileSync(join(folder, WASM_FILES.relaxed), module.emitBinary());

    // Those instructions run only if the worker allows them, but a browser that lacks them refuses the whole file.
    module.runPasses(["remove-relaxed-simd"]);
    module.setFeatures(module.getFeatures() & ~RelaxedSIMD);
    if (!module.validate()) throw new TaskError(`${WASM_FILES.plain} is not valid without relaxed SIMD.`);
    writeFileSync(join(folder, WASM_FILES.plain), module.emitBinary());
  } finally {
    module.dispose();
  }
}
