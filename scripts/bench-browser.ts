/** Speed and memory of the default model on Wasm SIMD, measured through the public API in Chromium. */

import { readFileSync } from "node:fs";
import type { Browser } from "playwright-core";
import { PACKAGE_DIST } from "./build.ts";
import { launchChromium, TSX_HELPERS } from "./chromium.ts";
import { serve } from "./server.ts";
import { outputOf } from "./shell.ts";

/** Runs in the page. */
async function measure(entry: string) {
  const { createTrainer }: typeof import("thumbwheel") = await import(entry);
  const median = (values: number[]) => values.sort((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
  const story = (topic: string) => [{ role: "user" as const, content: `Tell me a long story about ${topic}.` }];
  const topics = ["a lighthouse", "a fox", "a train", "a baker", "a river", "a robot", "a garden", "a storm"];

  let stall = 0;
  let lastTick = performance.now();
  const ticker = setInterval(() => {
    stall = Math.max(stall, performance.now() - lastTick);
    lastTick = performance.now();
  }, 4);

  const start = performance.now();
  const trainer = await createTrainer({ backend: "cpu", hub: "/hub", seed: 1, storage: "bench" });
  const loadSeconds = (performance.now() - start) / 1000;

  // Timed from the first token, so that reading the prompt is left out.
  const rates: number[] = [];
  for (const topic of topics.slice(0, 3)) {
    const request = { messages: story(topic), max_tokens: 96, stream_options: { include_usage: true } };
    const stream = await trainer.chat.completions.create({ ...request, stream: true });
    const first = performance.now();
    for await (const { usage } of stream) {
      if (usage) rates.push((usage.completion_tokens - 1) / ((performance.now() - first) / 1000));
    }
  }

  // A step replays four rated replies, so only the updates from the fourth on are timed.
  const replyTokens: number[] = [];
  for (const [index, topic] of topics.entries()) {
    const { choices, usage } = await trainer.chat.completions.create({ messages: story(topic), max_tokens: 40 });
    replyTokens.push(usage.completion_tokens);
    await trainer.feedback(choices[0]?.id ?? "", { rating: index % 2 ? "down" : "up" });
    await trainer.idle();
  }
  const updates = (await trainer.history()).slice(3);
  clearInterval(ticker);
  return {
    backend: trainer.backend,
    load_seconds: loadSeconds,
    decode_tokens_per_second: median(rates),
    reply_tokens: median(replyTokens),
    steps_per_reaction: median(updates.map(({ metrics }) => metrics.steps ?? Number.NaN)),
    step_seconds: median(updates.map(({ metrics }) => metrics.step_seconds ?? Number.NaN)),
    reaction_seconds: median(updates.map(({ seconds }) => seconds)),
    longest_main_thread_stall_ms: stall,
  };
}

/** Linux keeps the true peak. Elsewhere this is the current size, which the caller samples. */
function residentBytes(pid: number): number {
  if (process.platform === "linux") {
    return Number(readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)?.[1]) * 1024;
  }
  if (process.platform !== "win32") return Number(outputOf("ps", ["-o", "rss=", "-p", `${pid}`])) * 1024;
  return Number(outputOf("powershell", ["-Command", `(Get-Process -Id ${pid}).PeakWorkingSet64`]));
}

/** Returns a function that stops watching and gives the peak of the largest renderer: the tab, with its worker. */
async function watchMemory(browser: Browser): Promise<() => Promise<number>> {
  const session = await browser.newBrowserCDPSession();
  let peak = 0;
  const sample = async () => {
    const { processInfo } = await session.send("SystemInfo.getProcessInfo");
    for (const { type, id } of processInfo) if (type === "renderer") peak = Math.max(peak, residentBytes(id));
  };
  const timer = setInterval(() => sample().catch(() => {}), 1000).unref();
  return async () => {
    clearInterval(timer);
    await sample();
    return peak;
  };
}

export async function benchBrowser(): Promise<void> {
  const [server, browser] = await Promise.all([serve(PACKAGE_DIST), launchChromium("cpu")]);
  try {
    const page = await browser.newPage();
    await page.addInitScript(TSX_HELPERS);
    await page.goto(server.url);
    const peakMemory = await watchMemory(browser);
    const figures = { ...(await page.evaluate(measure, "/index.js")), peak_tab_mb: (await peakMemory()) / 1e6 };
    console.log(`\nChromium ${browser.version()}`);
    for (const [name, value] of Object.entries(figures)) {
      console.log(name.padEnd(30), typeof value === "number" ? Number(value.toPrecision(3)) : value);
    }
  } finally {
    await Promise.all([browser.close(), server.close()]);
  }
}
