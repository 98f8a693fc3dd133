/** Our shaders beside plain Burn, on one adapter. */

import { TaskError } from "../../shell.ts";
import { findAdapter } from "../native/adapter.ts";
import { type BenchLine, type Flags, thumbwheel } from "../native/command.ts";
import { figure, race, type Section } from "../report.ts";
import { alternate } from "../rounds.ts";
import type { Setup } from "../suite.ts";

const TARGET = 3;

export async function* gpu({ model, runs }: Setup): AsyncIterable<Section> {
  const adapter = findAdapter();
  const flags: Flags = adapter.software
    ? { model: "pocket", "reply-tokens": 16, runs: 1 }
    : { model: model.folder, runs: 3 };
  const turn = (backend: string) => () => {
    const [decode, step] = thumbwheel<BenchLine>(["bench"], { ...flags, backend, case: "decode,step" }).lines;
    if (!decode || !step) throw new TaskError(`thumbwheel bench left out a case on ${backend}.`);
    return { decode: decode.tokens_per_second, step: step.seconds, uncached: step.seconds_uncached };
  };
  const results = await alternate(runs, [
    ["gpu", turn("gpu")],
    ["burn", turn("burn")],
  ]);
  const row = (work: string, reading: string, unit: string) => {
    const of = (backend: string) => figure(results(backend, reading), unit);
    return race(work, of("gpu"), "--backend burn", of("burn"), adapter.software ? undefined : TARGET);
  };
  const rows = [
    row("decode", "decode", "tokens/s"),
    row("a step on four replies, one new (Burn caches nothing)", "step", "s"),
    row("a step on four new replies", "uncached", "s"),
  ];
  const notes = adapter.software
    ? [
        `These times are a CPU's, with the pocket model and 16-token replies. The target of ${TARGET}× needs a real GPU.`,
      ]
    : [];
  yield { title: `WebGPU on ${adapter.name}`, rows, notes };
}
