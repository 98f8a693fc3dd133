/** A measurement in words: the same tables for the page and for the clipboard. */

import type { Backend, Measurement, Timing } from "thumbwheel";
import type { Adapter, Outcome, Results } from "../state/measurement.ts";
import { megabytes } from "./format.ts";

export const BACKEND_NAMES: Record<Backend, string> = { cpu: "CPU", gpu: "GPU", burn: "GPU, with Burn" };

export const WORK_NAMES: Record<Timing["name"], string> = {
  decode: "Decode, 1 reply",
  decode_4_replies: "Decode, 4 replies",
  prefill: "Prefill",
  step: "Step, 1 of 4 new",
  step_uncached: "Step, all 4 new",
};

export const SOFTWARE_WARNING = "This adapter is simulated in software, on the CPU. Its times are not a GPU's.";

export interface Table {
  head: string[];
  rows: string[][];
}

function digits(value: number): string {
  return value.toLocaleString("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
}

/** A step is waited for whole, so it is given as a time. */
function figures({ name, tokens, seconds, secondsMin, secondsMax }: Timing): [median: string, range: string] {
  const [unit, ...values] = name.startsWith("step")
    ? (["s", seconds, secondsMin, secondsMax] as const)
    : (["tokens/s", tokens / seconds, tokens / secondsMax, tokens / secondsMin] as const);
  const [median, least, most] = values.map(digits);
  return [`${median} ${unit}`, `${least} to ${most}`];
}

/** Burn's table also says how many times as fast our shaders were. */
export function tableOf({ backend, timings }: Measurement, { outcomes }: Results): Table {
  const rival = backend === "burn" ? outcomes.find((outcome) => outcome.backend === "gpu") : undefined;
  const ours = rival && "measured" in rival ? rival.measured.timings : [];
  const rows = timings.map((timing) => [
    WORK_NAMES[timing.name],
    ...figures(timing),
    ...ours.filter(({ name }) => name === timing.name).map(({ seconds }) => `${digits(timing.seconds / seconds)}×`),
  ]);
  return { head: ["Work", "Median", "Range", ...(ours.length > 0 ? ["Our speed-up"] : [])], rows };
}

export function deviceText({ device, backend }: Measurement, weights: Outcome["weights"]): string {
  return `On ${device}, with ${backend === "burn" ? "f32" : weights} weights.`;
}

export function costText({ wasmBytes, gpuBytes, timings }: Measurement): string {
  const held = Math.max(gpuBytes ?? 0, ...timings.map((timing) => timing.gpuBytes ?? 0));
  const memory = `Memory: ${megabytes(wasmBytes)} of Wasm${held > 0 ? `, ${megabytes(held)} of GPU buffers` : ""}.`;
  const { dispatchesPerToken, readbacksPerToken } = timings.find(({ name }) => name === "decode") ?? {};
  if (!dispatchesPerToken || !readbacksPerToken) return memory;
  const counts = `${Math.round(dispatchesPerToken)} dispatches and ${readbacksPerToken.toFixed(2)} readbacks`;
  return `${memory} A decoded token takes ${counts}.`;
}

export const METHOD =
  "Each figure is the median of 3 runs, after a warm-up. Decode writes 32 tokens a reply, prefill reads 128, " +
  "and a training step learns from four replies of 40.";

function section(outcome: Outcome, results: Results): string[] {
  const title = `### ${BACKEND_NAMES[outcome.backend]}`;
  if ("problem" in outcome) return [title, `${outcome.problem.title}. ${outcome.problem.detail}`];
  const { measured, weights } = outcome;
  const { head, rows } = tableOf(measured, results);
  const table = [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
  const warning = measured.software ? [`**${SOFTWARE_WARNING}**`] : [];
  return [title, deviceText(measured, weights), ...warning, table, costText(measured)];
}

export function asMarkdown(results: Results, adapter: Adapter | null): string {
  const facts = [
    `- Model: ${results.subject.model}`,
    `- Browser: ${navigator.userAgent}`,
    `- Cores: ${navigator.hardwareConcurrency} (the CPU backend uses one)`,
    `- WebGPU adapter: ${adapter ? `${adapter.name}${adapter.software ? " (software)" : ""}` : "none"}`,
  ];
  const sections = results.outcomes.flatMap((outcome) => section(outcome, results));
  return `${["## Thumbwheel on this device", facts.join("\n"), ...sections, METHOD].join("\n\n")}\n`;
}
