/** The page's loop, through the public API. These functions run in the page. */

import type { OurEngine } from "./engines.ts";

/** Samples a reply, rates it, and waits for the new version. Even numbers are liked. */
export async function timeReaction({ trainer }: OurEngine, { prompt, number }: { prompt: string; number: number }) {
  let [stallMs, lastTick] = [0, performance.now()];
  const ticker = setInterval(() => {
    stallMs = Math.max(stallMs, performance.now() - lastTick);
    lastTick = performance.now();
  }, 10);
  const messages = [{ role: "user" as const, content: prompt }];
  const { choices, usage } = await trainer.chat.completions.create({ messages, max_tokens: 40 });
  const start = performance.now();
  await trainer.feedback(choices[0]?.id ?? "", { rating: number % 2 ? "down" : "up" });
  await trainer.idle();
  const reaction = (performance.now() - start) / 1000;
  clearInterval(ticker);
  return { reaction, stallMs, replyTokens: usage.completion_tokens };
}

/** What the last reaction's update consisted of. */
export async function lastUpdate({ trainer }: OurEngine) {
  const { steps, step_seconds } = (await trainer.history()).at(-1)?.metrics ?? {};
  return { steps: steps ?? Number.NaN, loopStep: step_seconds ?? Number.NaN };
}
