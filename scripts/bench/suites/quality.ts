/** What int8 weights change in the model's predictions. Nothing here is timed. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../shell.ts";
import { exchange, type Flags, jsonLines, type ScoreLine, thumbwheel } from "../native/command.ts";
import { PAIRS } from "../native/trl.ts";
import { figure, growth, type Row, rounded, type Section } from "../report.ts";
import { mean } from "../rounds.ts";
import type { Setup, Weights } from "../suite.ts";

/** `score` takes only replies, so each paragraph is the reply to one neutral request. */
function prose(): object[] {
  const paragraphs = readFileSync(join(ROOT, "benchmarks/prose.txt"), "utf8").split(/\r?\n/).filter(Boolean);
  return paragraphs.map((paragraph) => exchange("Write a paragraph.", paragraph));
}

function writtenReplies(): object[] {
  const pairs = jsonLines<{ prompt: string; chosen: string; rejected: string }>(readFileSync(PAIRS, "utf8"));
  return pairs.flatMap(({ prompt, chosen, rejected }) => [exchange(prompt, chosen), exchange(prompt, rejected)]);
}

function sampledReplies(ours: Flags): object[] {
  const request = { prompts: join(ROOT, "benchmarks/lists/held-out.txt"), temperature: 1, "max-tokens": 48 };
  const { lines } = thumbwheel<{ prompt: string; text: string }>(["generate"], { ...ours, ...request });
  return lines.filter(({ text }) => text.trim()).map(({ prompt, text }) => exchange(prompt, text));
}

export async function* quality({ model, threads }: Setup): AsyncIterable<Section> {
  const ours = { model: model.folder, backend: "cpu", threads };
  const texts = {
    "plain text": prose(),
    "written chat replies": writtenReplies(),
    "the model's own replies": sampledReplies(ours),
  };
  const [rows, notes]: [Row[], string[]] = [[], []];
  for (const [name, exchanges] of Object.entries(texts)) {
    // The end token is left out, since a cut-off reply had none.
    const score = (weights: Weights) =>
      thumbwheel<ScoreLine>(["score", "-"], { ...ours, weights }, exchanges).lines.flatMap(({ logprobs }) =>
        logprobs.slice(0, -1),
      );
    const [published, int8] = [score("published"), score("int8")];
    const perplexity = (logprobs: number[]) => figure([Math.exp(-mean(logprobs))], "");
    const changes = int8.map((logprob, place) => Math.abs(logprob - (published[place] ?? Number.NaN)));
    const row = growth(`perplexity with int8, ${name}`, perplexity(int8), "published weights", perplexity(published));
    rows.push(row, {
      work: `mean absolute change in log-prob, over its ${changes.length} tokens`,
      ours: figure([mean(changes)], "nats"),
    });
    notes.push(`On ${name}, perplexity changes by ${rounded(100 * ((row.ratio ?? Number.NaN) - 1), 2)}%.`);
  }
  notes.push(
    "The texts in benchmarks/ are model-written. The own replies are sampled from the published weights at temperature 1.",
  );
  yield { title: "Quality of int8 weights", rows, notes };
}
