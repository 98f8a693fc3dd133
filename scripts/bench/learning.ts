/** Do 24 thumbs for lists raise lists on prompts that were never rated? Three seeds, beside random thumbs. */

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT, TaskError } from "../shell.ts";
import { parse, wholeNumber } from "./arguments.ts";
import { type Flags, thumbwheel } from "./native/command.ts";
import { WEIGHTS } from "./suite.ts";

const PROMPTS = join(ROOT, "benchmarks/lists");
const LIST = /^\s*(\d{1,2}\.|[-*•]) /m;
const COLUMNS = { lists: "Thumbs for lists", random: "Random thumbs" };
const USAGE = `npm run bench:learning -- [--weights ${WEIGHTS.join("|")}] [--seeds 1,2,3] [--no-control]`;
const OPTIONS = {
  weights: { type: "string", default: "published" },
  seeds: { type: "string", default: "1,2,3" },
  "no-control": { type: "boolean" },
  help: { type: "boolean" },
} as const;

const percent = (count: number, of: number): string => `${Math.round((100 * count) / of)}%`;

/** The share of lists, and of replies that share the commonest three-word opening, which shows a parrot. */
function heldOut(flags: Flags): string {
  const { lines } = thumbwheel<{ text: string }>(["generate"], { ...flags, prompts: join(PROMPTS, "held-out.txt") });
  const texts = lines.map(({ text }) => text);
  const openings = texts.map((text) => text.trim().split(/\s+/, 3).join(" "));
  const commonest = Math.max(...openings.map((opening) => openings.filter((other) => other === opening).length));
  return `${percent(texts.filter((text) => LIST.test(text)).length, texts.length)} (${percent(commonest, texts.length)})`;
}

export function benchLearning(args: string[]): void {
  const { values } = parse({ args, options: OPTIONS }, USAGE);
  if (values.help) return void console.log(USAGE);
  const weights = WEIGHTS.find((name) => name === values.weights);
  if (!weights) throw new TaskError(`--weights takes ${WEIGHTS.join(" or ")}, not "${values.weights}".`);
  const seeds = values.seeds.split(",").map((seed) => wholeNumber("--seeds", seed, 0, Number.MAX_SAFE_INTEGER));
  const raters = Object.entries(COLUMNS).filter(([rater]) => rater !== "random" || !values["no-control"]);

  const adapter = mkdtempSync(join(tmpdir(), "thumbwheel-"));
  const heads = ["Seed", "Base model", ...raters.map(([, head]) => head)];
  console.log(`Held-out replies with a list (and with the commonest opening), on ${weights} weights\n`);
  console.log(`| ${heads.join(" | ")} |\n|${"---|".repeat(heads.length)}`);
  try {
    for (const seed of seeds) {
      const flags = { seed, weights, "max-tokens": 40 };
      const taught = raters.map(([rater]) => {
        thumbwheel(["simulate"], { ...flags, rater, reactions: 24, prompts: join(PROMPTS, "teach.txt"), out: adapter });
        return heldOut({ ...flags, adapter });
      });
      console.log(`| ${seed} | ${heldOut(flags)} | ${taught.join(" | ")} |`);
    }
  } finally {
    rmSync(adapter, { recursive: true });
  }
}
