/** Do 24 thumbs for lists raise lists on prompts that were never rated? Three seeds, beside random thumbs. */

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EXE, outputOf, ROOT, run, TaskError } from "./shell.ts";

const PROMPTS = join(ROOT, "benchmarks/lists");
const SEEDS = ["1", "2", "3"];
const LIST = /^\s*(\d{1,2}\.|[-*•]) /m;

function thumbwheel(...args: string[]): { text?: string }[] {
  const output = outputOf(join(ROOT, "target/release", `thumbwheel${EXE}`), [...args, "--max-tokens", "40", "--json"]);
  if (output === undefined) throw new TaskError(`Failed: thumbwheel ${args.join(" ")}`);
  return output.split("\n").map((line) => JSON.parse(line));
}

const percent = (count: number, of: number): string => `${Math.round((100 * count) / of)}%`;

/** The share of lists, and of replies that share the commonest three-word opening, which shows a parrot. */
function heldOut(...args: string[]): string {
  const texts = thumbwheel("generate", "--prompts", join(PROMPTS, "held-out.txt"), ...args).map(
    ({ text = "" }) => text,
  );
  const openings = texts.map((text) => text.trim().split(/\s+/, 3).join(" "));
  const commonest = Math.max(...openings.map((opening) => openings.filter((other) => other === opening).length));
  return `${percent(texts.filter((text) => LIST.test(text)).length, texts.length)} (${percent(commonest, texts.length)})`;
}

export function benchLearning(): void {
  run("cargo", ["build", "--release"]);
  const adapter = mkdtempSync(join(tmpdir(), "thumbwheel-"));
  console.log("Held-out replies with a list (and with the commonest opening)\n");
  console.log("| Seed | Base model | Thumbs for lists | Random thumbs |\n|---|---|---|---|");
  try {
    for (const seed of SEEDS) {
      const taught = ["lists", "random"].map((rater) => {
        const lesson = ["--rater", rater, "--reactions", "24", "--prompts", join(PROMPTS, "teach.txt")];
        thumbwheel("simulate", ...lesson, "--seed", seed, "--out", adapter);
        return heldOut("--seed", seed, "--adapter", adapter);
      });
      console.log(`| ${seed} | ${heldOut("--seed", seed)} | ${taught.join(" | ")} |`);
    }
  } finally {
    rmSync(adapter, { recursive: true });
  }
}
