/** What a suite is given, and what it gives back. */

import type { Model } from "./model.ts";
import type { Section } from "./report.ts";

export const WEIGHTS = ["published", "int8"] as const;
export type Weights = (typeof WEIGHTS)[number];
export const WIDTH = { published: "16-bit", int8: "8-bit" } as const;

export interface Setup {
  model: Model;
  runs: number;
  /** Of native contestants. In the browser, each has one. */
  threads: number;
  /** Also what is slow and seldom changes a verdict: the peers' losing settings, and memory on a software adapter. */
  full: boolean;
  reactionsModel: string;
  /** Builds the package at the first call, and gives its folder. */
  packageFolder(): Promise<string>;
}

export type Suite = (setup: Setup) => AsyncIterable<Section>;
