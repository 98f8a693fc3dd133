/** Native training beside TRL and PEFT. */

import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { PYTHON_FOLDER } from "../../python.ts";
import { ROOT, TaskError } from "../../shell.ts";
import { ensurePythonPeers } from "../install.ts";
import { TRAINED_BLOCKS } from "../model.ts";
import { figure, race, rounded, type Section } from "../report.ts";
import { alternate, mean, median, type Readings } from "../rounds.ts";
import type { Setup } from "../suite.ts";
import { type Flags, thumbwheel } from "./command.ts";

export const PAIRS = join(ROOT, "benchmarks/pairs.jsonl");
const PAIR_COUNT = 16;
/** Both sides get these, under the names of our flags. */
const SHARED = { "batch-size": 4, "lora-rank": 8, "lora-layers": TRAINED_BLOCKS };
const DPO = { ...SHARED, method: "dpo", epochs: 3, lr: 5e-4, beta: 0.1 };
const GRPO = {
  ...SHARED,
  method: "grpo",
  steps: 2,
  lr: 5e-4,
  beta: 0.04,
  "group-size": 4,
  "max-tokens": 32,
  temperature: 0.8,
};
/** In bf16, a reply's log-prob is within about a hundredth of its value in f32. */
const REFERENCE_TOLERANCE = 0.02;

type Metrics = Record<string, number>;

interface Training {
  seconds: number;
  steps: Metrics[];
}

function trainOurs(ours: Flags, job: Flags): Training {
  const out = mkdtempSync(join(tmpdir(), "thumbwheel-"));
  const reward = `"${process.execPath}" "${join(ROOT, "scripts/bench/native/length-reward.mjs")}"`;
  try {
    const flags = { ...ours, ...job, out, ...(job.method === "grpo" && { "reward-cmd": reward }) };
    const { lines, stderr } = thumbwheel<Metrics>(["train", PAIRS], flags);
    return { seconds: Number(stderr.match(/steps took ([\d.]+) s/)?.[1]), steps: lines };
  } finally {
    rmSync(out, { recursive: true });
  }
}

/** One process for all rounds, so that it is warm. It sleeps on its input between them. */
function startTrl({ model, threads }: Setup) {
  const args = [join(PYTHON_FOLDER, "bench/train_trl.py"), model.folder, PAIRS, `${threads}`];
  const env = { ...process.env, TQDM_DISABLE: "1", HF_HUB_OFFLINE: "1" };
  const child = spawn(ensurePythonPeers(), args, { env, stdio: ["pipe", "pipe", "inherit"] });
  // If it has died, `answer` says so.
  child.stdin.on("error", () => {});
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  async function answer() {
    const { done, value } = await lines.next();
    if (done) throw new TaskError("TRL stopped: its error is above.");
    return JSON.parse(value);
  }
  return {
    ready: answer() as Promise<{ settings: string }>,
    train(job: Flags): Promise<Training> {
      child.stdin.write(`${JSON.stringify(job)}\n`);
      return answer();
    },
    stop: () => child.kill(),
  };
}

/** The reference's mean log-prob depends on no shuffle or seed, and so shows that both sides read the same tokens. */
function dpoReadings({ seconds, steps }: Training): Readings {
  const of = (name: string) => steps.map((step) => step[name] ?? Number.NaN);
  const reference = mean(of("logps/chosen")) - mean(of("rewards/chosen")) / DPO.beta;
  return { seconds, reference, loss: mean(of("loss").slice(-PAIR_COUNT / DPO["batch-size"])) };
}

function grpoReadings({ seconds, steps }: Training): Readings {
  return {
    seconds: seconds / steps.length,
    tokens: mean(steps.map((step) => step["completions/mean_length"] ?? Number.NaN)),
  };
}

export async function raceTrl(setup: Setup, ours: Flags): Promise<Section> {
  const trl = startTrl(setup);
  try {
    const { settings } = await trl.ready;
    const results = await alternate(setup.runs, [
      ["our dpo", () => dpoReadings(trainOurs(ours, DPO))],
      ["TRL's dpo", async () => dpoReadings(await trl.train(DPO))],
      ["our grpo", () => grpoReadings(trainOurs(ours, GRPO))],
      ["TRL's grpo", async () => grpoReadings(await trl.train(GRPO))],
    ]);
    const both = (method: string, reading: string) =>
      ["our", "TRL's"].map((side) => median(results(`${side} ${method}`, reading)));
    const shown = (method: string, reading: string) =>
      both(method, reading)
        .map((value) => rounded(value, 4))
        .join(" and ");
    const [mine = Number.NaN, theirs = Number.NaN] = both("dpo", "reference");
    if (!(Math.abs(mine / theirs - 1) < REFERENCE_TOLERANCE)) {
      throw new TaskError(
        `We and TRL do not train on the same thing: the reference gives ${shown("dpo", "reference")}.`,
      );
    }
    const row = (work: string, method: string, target: number) => {
      const seconds = (side: string) => figure(results(`${side} ${method}`, "seconds"), "s");
      return race(work, seconds("our"), "TRL + PEFT", seconds("TRL's"), target);
    };
    const rows = [
      row(`DPO, ${DPO.epochs} epochs of ${PAIR_COUNT} pairs`, "dpo", 3),
      row(
        `a GRPO step, ${GRPO["batch-size"]} prompts × ${GRPO["group-size"]} replies × ${GRPO["max-tokens"]} tokens`,
        "grpo",
        2,
      ),
    ];
    const notes = [
      `Rank ${SHARED["lora-rank"]} on all linear layers of the top ${TRAINED_BLOCKS} blocks, batches of ${SHARED["batch-size"]} rows, ` +
        `${setup.threads} threads. Times leave out start-up and loading, and include the reference model's pass.`,
      `${settings}.`,
      `Ours and TRL's: the reference's mean log-prob of chosen replies is ${shown("dpo", "reference")}, the last epoch's ` +
        `loss is ${shown("dpo", "loss")}, and a GRPO reply has ${shown("grpo", "tokens")} tokens.`,
    ];
    return { title: "Native training", rows, notes };
  } finally {
    trl.stop();
  }
}
