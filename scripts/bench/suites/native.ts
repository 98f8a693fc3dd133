/** The command line on the CPU, beside llama.cpp and TRL. */

import { raceLlamaCpp } from "../native/llama-cpp.ts";
import { raceTrl } from "../native/trl.ts";
import type { Section } from "../report.ts";
import type { Setup } from "../suite.ts";

export async function* native(setup: Setup): AsyncIterable<Section> {
  const ours = { model: setup.model.folder, backend: "cpu", threads: setup.threads };
  yield await raceLlamaCpp(setup, ours);
  yield await raceTrl(setup, ours);
}
