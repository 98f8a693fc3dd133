import * as check from "../checks.js";
import { unlessAborted } from "../errors.js";
import type { HubOptions, ModelDescription } from "../types.js";
import { ModelCache } from "./cache.js";
import { filesOf, findManifest, totalSize } from "./manifest.js";
import { modelSource } from "./source.js";

/** What opening a model would cost. Downloads no weights. */
export async function describeModel(model: string, options: HubOptions = {}): Promise<ModelDescription> {
  check.object("describeModel's options", options, ["hub", "signal"]);
  const source = modelSource(model, options.hub);
  const signal = check.signal(options.signal);
  const cache = new ModelCache(() => {});
  try {
    const { manifest, cached } = await unlessAborted(findManifest(source, cache, signal), signal);
    return { bytes: totalSize(filesOf(manifest)), cached };
  } finally {
    cache.close();
  }
}
