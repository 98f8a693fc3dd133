/** The WebGPU adapter that the command line gets. */

import { benchCase } from "./command.ts";

export function findAdapter(): { name: string; software: boolean } {
  const { device, software } = benchCase("prefill", { backend: "gpu", model: "pocket", "prompt-tokens": 4 });
  return { name: software ? `${device}, a software adapter` : device, software };
}
