/** The model that ships in the package. */

import type { Manifest, ModelFile } from "./manifest.js";

/** Filled in by the build. */
declare const POCKET_SIZES: Record<string, number>;

function file(name: string, url: URL): ModelFile {
  return { name, url: url.href, size: POCKET_SIZES[name] };
}

/** Bundlers find each file by its literal path, which is relative to the built script. */
export function pocketManifest(): Manifest {
  return {
    texts: [
      file("config.json", new URL("./pocket/config.json", import.meta.url)),
      file("tokenizer.json", new URL("./pocket/tokenizer.json", import.meta.url)),
      file("tokenizer_config.json", new URL("./pocket/tokenizer_config.json", import.meta.url)),
      file("generation_config.json", new URL("./pocket/generation_config.json", import.meta.url)),
    ],
    weights: [file("model.safetensors", new URL("./pocket/model.safetensors", import.meta.url))],
  };
}
