/** The settings in which the browser's peers race. Each is judged by its best setting at each kind of work. */

import type { JSHandle, Page } from "playwright-core";
import { ensureGguf, ensureNpmPeers, ensureOnnx, type GgufFormat, type OnnxVariant } from "../install.ts";
import type { Setup, Weights } from "../suite.ts";
import { type Engine, openTransformers, openWllama } from "./engines.ts";

export interface Peer {
  library: "Transformers.js" | "wllama";
  /** The library and its settings. */
  name: string;
  /** Those of ours that it races. */
  weights: Weights;
  open(page: Page): Promise<JSHandle<Engine>>;
}

export function browserPeers({ model, full }: Setup): Peer[] {
  function transformers(variant: OnnxVariant, runtime: "" | ".asyncify" = ""): Peer {
    ensureOnnx(model, variant);
    return {
      library: "Transformers.js",
      name: `Transformers.js ${variant}${runtime && ", asyncify"}`,
      weights: variant.startsWith("fp") ? "published" : "int8",
      open: (page) => page.evaluateHandle(openTransformers, { variant, runtime }),
    };
  }

  function wllama(format: GgufFormat, cache: "f16" | "f32", flash: boolean): Peer {
    ensureGguf(model, format);
    const settings = { cache_type_k: cache, cache_type_v: cache, flash_attn: flash };
    return {
      library: "wllama",
      name: `wllama ${format}, ${cache} cache${flash ? ", flash" : ""}`,
      weights: format === "Q8_0" ? "int8" : "published",
      open: (page) => page.evaluateHandle(openWllama, { format, settings }),
    };
  }

  ensureNpmPeers();
  const winners = [
    transformers("fp32"),
    transformers("fp16"),
    transformers("int8-dynamic"),
    wllama("F16", "f32", false),
    wllama("Q8_0", "f32", false),
  ];
  if (!full) return winners;
  return [
    ...winners,
    transformers("fp32", ".asyncify"),
    transformers("int8-dynamic", ".asyncify"),
    transformers("int8-blocks"),
    wllama("BF16", "f32", false),
    wllama("F16", "f16", true),
    wllama("Q8_0", "f32", true),
    wllama("Q8_0", "f16", true),
  ];
}
