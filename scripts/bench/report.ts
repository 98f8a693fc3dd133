/** Figures, their ratios and verdicts, as Markdown tables. */

import { median } from "./rounds.ts";

export interface Figure {
  median: number;
  unit: string;
  samples: number[];
}

export interface Row {
  work: string;
  ours: Figure;
  beside?: { name: string; figure: Figure };
  /** Of the medians. */
  ratio?: number;
  target?: { text: string; met: boolean };
}

export interface Section {
  title: string;
  rows: Row[];
  notes: string[];
}

export function figure(samples: number[], unit: string): Figure {
  return { median: median(samples), unit, samples };
}

export function rounded(value: number, digits = 3): string {
  return `${Number(value.toPrecision(digits))}`;
}

/** The ratio says how many times faster we are. The figures are rates (a unit that ends in "/s") or times. */
export function race(work: string, ours: Figure, name: string, theirs: Figure, atLeast?: number): Row {
  const ratio = ours.unit.endsWith("/s") ? ours.median / theirs.median : theirs.median / ours.median;
  const target = atLeast === undefined ? undefined : { text: `at least ${atLeast}×`, met: ratio >= atLeast };
  return { work, ours, beside: { name, figure: theirs }, ratio, target };
}

/** The ratio says how many times the cost of `usual` it has. */
export function growth(work: string, ours: Figure, name: string, usual: Figure, atMost?: number): Row {
  const ratio = ours.median / usual.median;
  const target = atMost === undefined ? undefined : { text: `at most ${atMost}×`, met: ratio <= atMost };
  return { work, ours, beside: { name, figure: usual }, ratio, target };
}

export function limit(work: string, ours: Figure, atMost: number): Row {
  return { work, ours, target: { text: `at most ${rounded(atMost)} ${ours.unit}`, met: ours.median <= atMost } };
}

function showFigure({ median, unit, samples }: Figure): string {
  const range = `(${rounded(Math.min(...samples))} to ${rounded(Math.max(...samples))})`;
  return (samples.length > 1 ? `${rounded(median)} ${unit} ${range}` : `${rounded(median, 4)} ${unit}`).trim();
}

function cellsOf({ work, ours, beside, ratio, target }: Row): string[] {
  return [
    work,
    showFigure(ours),
    beside?.name ?? "",
    beside ? showFigure(beside.figure) : "",
    ratio === undefined ? "" : `${rounded(ratio)}×`,
    target ? `${target.text}: ${target.met ? "met" : "MISSED"}` : "",
  ];
}

export function showSection({ title, rows, notes }: Section): string {
  const table = [["Work", "Thumbwheel", "Beside", "Its figure", "Ratio", "Target"], ...rows.map(cellsOf)];
  const widthOf = (column: number) => Math.max(...table.map((cells) => cells[column]?.length ?? 0));
  const used = [0, 1, 2, 3, 4, 5].filter((column) => table.slice(1).some((cells) => cells[column]));
  const lines = table.map((cells) => `| ${used.map((column) => cells[column]?.padEnd(widthOf(column))).join(" | ")} |`);
  lines.splice(1, 0, `|${used.map((column) => "-".repeat(widthOf(column) + 2)).join("|")}|`);
  return [`\n## ${title}\n`, ...lines, "", ...notes.map((note) => `- ${note}`)].join("\n");
}
