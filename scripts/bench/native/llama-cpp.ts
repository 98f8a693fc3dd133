/** Native decoding beside llama.cpp. */

import { join, resolve } from "node:path";
import { EXE } from "../../shell.ts";
import { agreement, CHECK } from "../agreement.ts";
import { ensureGguf, ensureLlamaCpp, type GgufFormat, LLAMA_CPP_VERSION } from "../install.ts";
import { figure, race, type Section } from "../report.ts";
import { alternate, largestBy, type Turn } from "../rounds.ts";
import { type Setup, WEIGHTS, type Weights, WIDTH } from "../suite.ts";
import { benchCase, capture, exchange, type Flags, jsonLines, type ScoreLine, thumbwheel } from "./command.ts";

const TARGET = 1.25;
const CONTEXT_TOKENS = 128;
const DECODED_TOKENS = 64;
const TRYOUT_TOKENS = 16;
const FORMATS: Record<Weights, GgufFormat[]> = { published: ["F16", "BF16"], int8: ["Q8_0"] };
/** The template's own, spelt out so that the check does not depend on how llama.cpp reads templates. */
const CHECK_PROMPT =
  "<|im_start|>system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face<|im_end|>\n" +
  `<|im_start|>user\n${CHECK.question}<|im_end|>\n<|im_start|>assistant\n`;

interface Entry {
  name: string;
  programs: string;
  /** The model's file, the threads and the device. */
  args: string[];
  flash: string;
}

function rate({ programs, args, flash }: Entry, tokens: number, repeats: number): number {
  const work = ["-p", "0", "-n", `${tokens}`, "-d", `${CONTEXT_TOKENS}`, "-r", `${repeats}`, "-fa", flash];
  const { stdout } = capture(join(programs, `llama-bench${EXE}`), [...args, ...work, "-o", "jsonl"]);
  return Math.max(...jsonLines<{ samples_ts: number[] }>(stdout).flatMap(({ samples_ts }) => samples_ts));
}

/** The fastest format of that width, with or without flash attention, by a short trial. */
function bestEntry(build: string, programs: string, weights: Weights, { model, threads }: Setup): Entry {
  const entries = FORMATS[weights].flatMap((format) => {
    const args = ["-m", ensureGguf(model, format), "-t", `${threads}`, "-ngl", "0", "-dev", "none"];
    return ["0", "1"].map((flash) => ({
      name: `${build} ${format}${flash === "1" ? ", flash" : ""}`,
      programs,
      args,
      flash,
    }));
  });
  const tried = entries.map((entry) => ({ entry, rate: rate(entry, TRYOUT_TOKENS, 2) }));
  return largestBy(tried, (trial) => trial.rate).entry;
}

function check({ name, programs, args }: Entry, ours: Flags): string {
  const greedy = [
    "-p",
    CHECK_PROMPT,
    "-n",
    `${CHECK.tokens}`,
    "--temp",
    "0",
    "-c",
    "512",
    "-no-cnv",
    "--no-display-prompt",
  ];
  const text = capture(join(programs, `llama-completion${EXE}`), [...args, ...greedy]).stdout.trim();
  const request = { prompt: CHECK.question, temperature: 0, "max-tokens": CHECK.tokens };
  const [generated] = thumbwheel<{ text: string }>(["generate"], { ...ours, ...request }).lines;
  const [scored] = thumbwheel<ScoreLine>(["score", "-"], ours, [exchange(CHECK.question, text)]).lines;
  return `${name}: ${agreement(name, text, generated?.text ?? "", scored?.logprobs ?? [])}.`;
}

export async function raceLlamaCpp(setup: Setup, ours: Flags): Promise<Section> {
  const builds = [
    {
      build: `conda-forge's llama.cpp ${LLAMA_CPP_VERSION}`,
      programs: ensureLlamaCpp(),
      target: TARGET as number | undefined,
    },
  ];
  const { LLAMA_CPP } = process.env;
  if (LLAMA_CPP) builds.push({ build: "your llama.cpp", programs: resolve(LLAMA_CPP), target: undefined });
  const races = WEIGHTS.flatMap((weights) =>
    builds.map(({ build, programs, target }) => ({
      weights,
      target,
      entry: bestEntry(build, programs, weights, setup),
    })),
  );
  const checks = races.map(({ entry }) => check(entry, ours));

  const sizes = { "prompt-tokens": CONTEXT_TOKENS, "reply-tokens": DECODED_TOKENS };
  const ourTurn = (weights: Weights) => () => ({
    decode: benchCase("decode", { ...ours, ...sizes, weights }).tokens_per_second,
  });
  const results = await alternate(setup.runs, [
    ...WEIGHTS.map((weights): [string, Turn] => [weights, ourTurn(weights)]),
    ...races.map(({ entry }): [string, Turn] => [entry.name, () => ({ decode: rate(entry, DECODED_TOKENS, 1) })]),
  ]);
  const of = (name: string) => figure(results(name, "decode"), "tokens/s");
  const rows = races.map(({ weights, target, entry: { name } }) =>
    race(`decode, ${WIDTH[weights]}`, of(weights), name, of(name), target),
  );
  const notes = [
    `${DECODED_TOKENS} tokens after ${CONTEXT_TOKENS} of context, on ${setup.threads} threads. We sample, with an adapter on; llama-bench does neither.`,
    "On x86-64 Linux, conda-forge compiles llama.cpp with no AVX. LLAMA_CPP names the folder of a faster build to race too.",
    ...checks,
  ];
  return { title: "Native decoding", rows, notes };
}
