/** Whether cost grows faster than the job: ten times the context or the batch, and a long system prompt. */

import { benchCase, type Flags } from "../native/command.ts";
import { figure, growth, type Section } from "../report.ts";
import { alternate, type Turn } from "../rounds.ts";
import type { Setup } from "../suite.ts";

interface Comparison {
  work: string;
  beside: string;
  case: Parameters<typeof benchCase>[0];
  usual: Flags;
  larger: Flags;
  /** How many times larger the job is. */
  factor?: number;
}

const context = (tokens: number, reply: number) => ({ "prompt-tokens": tokens - reply, "reply-tokens": reply });
const tenfoldContext = (usual: Flags, larger: Flags) => ({ beside: "200 tokens", usual, larger, factor: 10 });
const systemPrompt = (usual: Flags) => ({ beside: "none", usual, larger: { ...usual, "system-tokens": 500 } });
const SHORT_REPLIES = { "prompt-tokens": 15, "reply-tokens": 20 };

const COMPARISONS: Comparison[] = [
  {
    work: "prefill of 2,000 tokens",
    case: "prefill",
    ...tenfoldContext({ "prompt-tokens": 200 }, { "prompt-tokens": 2000 }),
  },
  { work: "decoding 16 tokens, up to 2,000", case: "decode", ...tenfoldContext(context(200, 16), context(2000, 16)) },
  {
    work: "a step on one new sequence of 2,000 tokens",
    case: "step",
    ...tenfoldContext({ ...context(200, 20), replies: 1 }, { ...context(2000, 200), replies: 1 }),
  },
  {
    work: "a step on 40 replies of 20 tokens, a quarter new",
    beside: "4 replies",
    case: "step",
    usual: { ...SHORT_REPLIES, replies: 4 },
    larger: { ...SHORT_REPLIES, replies: 40 },
    factor: 10,
  },
  {
    work: "a second conversation's first token, with a 500-token system prompt",
    case: "prefill",
    ...systemPrompt({ "prompt-tokens": 15 }),
  },
  {
    work: "a step on four 40-token replies, with that system prompt",
    case: "step",
    ...systemPrompt({ "prompt-tokens": 15 }),
  },
];

export async function* scale({ model, runs, threads }: Setup): AsyncIterable<Section> {
  const ours = { model: model.folder, backend: "cpu", threads };
  const turns = COMPARISONS.map((comparison): [string, Turn] => {
    const seconds = (sizes: Flags) => benchCase(comparison.case, { ...ours, ...sizes }).seconds;
    return [comparison.work, () => ({ usual: seconds(comparison.usual), larger: seconds(comparison.larger) })];
  });
  const results = await alternate(runs, turns);
  const rows = COMPARISONS.map(({ work, beside, factor }) =>
    growth(work, figure(results(work, "larger"), "s"), beside, figure(results(work, "usual"), "s"), factor),
  );
  const notes = [`Natively, on ${threads} threads. Attention's own work grows with the square of the context.`];
  yield { title: "Scale", rows, notes };
}
