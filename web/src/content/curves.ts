import type { Update } from "thumbwheel";

export interface CurveSpec {
  title: string;
  explanation: string;
  /** One or two metrics, by TRL's names. Two are drawn as liked and disliked. */
  metrics: readonly string[];
}

const MOST_CURVES = 4;

const CURVES: readonly CurveSpec[] = [
  { title: "Loss", explanation: "What each update tries to lower.", metrics: ["loss"] },
  { title: "Drift (KL)", explanation: "How far it is from the base model.", metrics: ["kl"] },
  { title: "Reward", explanation: "Mean score of its practice replies.", metrics: ["reward"] },
  { title: "Margin", explanation: "How far liked has pulled ahead.", metrics: ["rewards/margins"] },
  {
    title: "Log p",
    explanation: "Of liked replies, and disliked (dashed).",
    metrics: ["logps/chosen", "logps/rejected"],
  },
  { title: "Entropy", explanation: "Low means that replies grow alike.", metrics: ["entropy"] },
];

export interface Curve extends CurveSpec {
  versions: number[];
  /** One list a metric, with null where an update did not report it. */
  series: (number | null)[][];
}

/** The first few curves with data, since the method last changed: two methods' losses share no scale. */
export function curvesOf(history: readonly Update[]): Curve[] {
  const learnt = history.filter((update) => !update.note);
  const updates = learnt.slice(learnt.findLastIndex(({ method }) => method !== learnt.at(-1)?.method) + 1);
  const curves = CURVES.map((spec) => ({
    ...spec,
    versions: updates.map((update) => update.version),
    series: spec.metrics.map((metric) => updates.map((update) => update.metrics[metric] ?? null)),
  }));
  return curves.filter((curve) => curve.series.flat().some((value) => value !== null)).slice(0, MOST_CURVES);
}
