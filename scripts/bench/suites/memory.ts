/** Memory after training on 512 tokens, and its course over 500 reactions. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { POCKET } from "../../build.ts";
import { openThumbwheel } from "../browser/engines.ts";
import { timeReaction } from "../browser/reactions.ts";
import { openSite, type Site } from "../browser/site.ts";
import { largestTabBytes } from "../browser/tab-memory.ts";
import { findAdapter } from "../native/adapter.ts";
import { benchCase } from "../native/command.ts";
import { figure, growth, limit, type Row, rounded, type Section } from "../report.ts";
import { type Setup, WEIGHTS, type Weights, WIDTH } from "../suite.ts";

const ALLOWANCE_MB = 250;
const SEQUENCE = { replies: 1, promptTokens: 32, replyTokens: 480 };
const REACTIONS = 500;
/** Reactions between two readings of memory, and in each window of times. */
const WINDOW = 50;
const FLAT = 1.1;

const megabytes = (bytes: number) => figure([bytes / 1e6], "MB");

async function afterTraining(site: Site, { model, full }: Setup): Promise<Section> {
  const rows: Row[] = [];
  const add = (what: string, weights: Weights, bytes: number) =>
    rows.push(limit(`${what}, ${WIDTH[weights]}`, megabytes(bytes), model.bytes(weights) / 1e6 + ALLOWANCE_MB));
  for (const weights of WEIGHTS) {
    const page = await site.newPage();
    const engine = await page.evaluateHandle(openThumbwheel, { weights });
    const { wasmBytes } = await engine.evaluate(
      ({ trainer }, size) => trainer.measure({ cases: ["step"], runs: 1, ...size }),
      SEQUENCE,
    );
    add("Wasm memory", weights, wasmBytes);
    rows.push({ work: `the whole tab at its peak, ${WIDTH[weights]}`, ours: megabytes(await largestTabBytes(site)) });
    await page.close();
  }
  const adapter = findAdapter();
  const onGpu = full || !adapter.software;
  const sizes = { replies: 1, "prompt-tokens": SEQUENCE.promptTokens, "reply-tokens": SEQUENCE.replyTokens };
  for (const weights of onGpu ? WEIGHTS : []) {
    add(
      "GPU buffers",
      weights,
      benchCase("step", { model: model.folder, backend: "gpu", weights, ...sizes }).gpu_bytes,
    );
  }
  const notes = [
    `After two steps on one sequence of ${SEQUENCE.promptTokens} + ${SEQUENCE.replyTokens} tokens. The limit is the weights + ${ALLOWANCE_MB} MB. Wasm memory never shrinks, so it is the peak.`,
    onGpu
      ? `GPU buffers are those that the command line holds, in use or pooled, on ${adapter.name}.`
      : `GPU buffers were not measured: that takes minutes on ${adapter.name}. --full does it.`,
  ];
  return { title: "Memory, training on 512 tokens", rows, notes };
}

async function overReactions(site: Site, { reactionsModel: model }: Setup): Promise<Section> {
  const prompts: string[] = JSON.parse(readFileSync(join(POCKET, "prompts.json"), "utf8")).teach;
  const engine = await (await site.newPage()).evaluateHandle(openThumbwheel, { model });
  const [times, tokens, sizes]: [number[], number[], number[]] = [[], [], []];
  for (let number = 0; number < REACTIONS; number++) {
    const { reaction, replyTokens } = await engine.evaluate(timeReaction, {
      prompt: prompts[number % prompts.length] ?? "",
      number,
    });
    times.push(reaction * 1000);
    tokens.push(replyTokens);
    if ((number + 1) % WINDOW > 0) continue;
    sizes.push((await engine.evaluate(({ trainer }) => trainer.measure({ cases: [] }))).wasmBytes);
    console.error(`${number + 1}/${REACTIONS} reactions`);
  }
  const [early, late] = [(values: number[]) => values.slice(0, WINDOW), (values: number[]) => values.slice(-WINDOW)];
  const [first = Number.NaN, last = Number.NaN] = [sizes[0], sizes.at(-1)];
  const beside = `the first ${WINDOW}`;
  const rows = [
    growth(`Wasm memory after ${REACTIONS}`, megabytes(last), `after ${WINDOW}`, megabytes(first), FLAT),
    growth(`a reaction, in the last ${WINDOW}`, figure(late(times), "ms"), beside, figure(early(times), "ms")),
    growth(`a reply, in the last ${WINDOW}`, figure(late(tokens), "tokens"), beside, figure(early(tokens), "tokens")),
  ];
  const course = sizes.map((bytes) => rounded(bytes / 1e6)).join(", ");
  const notes = [`Thumbs go up and down in turn. Wasm memory every ${WINDOW} reactions, in MB: ${course}.`];
  return { title: `Over ${REACTIONS} reactions, on ${model}`, rows, notes };
}

export async function* memory(setup: Setup): AsyncIterable<Section> {
  const site = await openSite("cpu", { thumbwheel: await setup.packageFolder() });
  try {
    yield await afterTraining(site, setup);
    yield await overReactions(site, setup);
  } finally {
    await site.close();
  }
}
