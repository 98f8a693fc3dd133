/** Times the model on each backend in turn: the open trainer for its own, and a passing one for every other. */

import { signal } from "@preact/signals";
import {
  BACKENDS,
  type Backend,
  createTrainer,
  type Measurement,
  type MeasureProgress,
  type Progress,
  type Trainer,
  type Weights,
} from "thumbwheel";
import { explain, type Problem } from "../content/problems.ts";
import { hub } from "./address.ts";
import { measuring } from "./view.ts";

export interface Adapter {
  /** Its vendor and architecture, as far as the browser tells. */
  name: string;
  software: boolean;
}

export interface Subject {
  /** As `createTrainer` takes it. */
  model: string;
  weights: Weights;
  open?: Trainer;
}

export type Outcome = { backend: Backend; weights: Weights } & ({ measured: Measurement } | { problem: Problem });

export interface Results {
  subject: Omit<Subject, "open">;
  outcomes: readonly Outcome[];
}

export interface Activity {
  backend: Backend;
  loading?: Progress;
  timing?: MeasureProgress;
}

/** The part of WebGPU that the page asks for itself. */
interface GpuNavigator {
  gpu?: {
    requestAdapter(options: { powerPreference: string }): Promise<{
      info?: { vendor: string; architecture: string; description: string; isFallbackAdapter?: boolean };
      isFallbackAdapter?: boolean;
    } | null>;
  };
}

export const results = signal<Results | null>(null);
export const activity = signal<Activity | null>(null);
let controller = new AbortController();

/** The one that the worker gets, since both ask in the same way. */
export async function findAdapter(): Promise<Adapter | null> {
  const { gpu } = navigator as GpuNavigator;
  const adapter = await gpu?.requestAdapter({ powerPreference: "high-performance" }).catch(() => null);
  if (!adapter) return null;
  const { info } = adapter;
  const name = [info?.vendor, info?.architecture, info?.description].filter(Boolean).join(" ") || "unnamed";
  return { name, software: info?.isFallbackAdapter ?? adapter.isFallbackAdapter ?? false };
}

/** A simulated GPU is slow and tells nothing, so it is timed only if it is in use, or in a build made for the race. */
export function usualBackends(adapter: Adapter | null, open: Backend | undefined): Backend[] {
  const wantsGpu = adapter !== null && (!adapter.software || BACKENDS.includes("burn"));
  return BACKENDS.filter((backend) => backend === "cpu" || backend === open || wantsGpu);
}

export function stopMeasuring(): void {
  controller.abort();
  activity.value = null;
  measuring.value = false;
}

async function measureOn(backend: Backend, { model, weights, open }: Subject, signal: AbortSignal) {
  const report = (news: Omit<Activity, "backend">) => {
    if (!signal.aborted) activity.value = { backend, ...news };
  };
  const time = (trainer: Trainer) => trainer.measure({ signal, onProgress: (timing) => report({ timing }) });
  report({});
  if (open?.backend === backend) return time(open);
  // Learning in the other worker would compete for the device. Paused or failed, it does not.
  await open?.idle().catch(() => {});
  const onProgress = (loading: Progress) => report({ loading });
  const trainer = await createTrainer({ model, weights, backend, hub, signal, onProgress });
  return time(trainer).finally(() => trainer.dispose());
}

export async function startMeasuring({ open, ...subject }: Subject, backends: readonly Backend[]): Promise<void> {
  controller.abort();
  controller = new AbortController();
  const { signal } = controller;
  const outcomes: Outcome[] = [];
  results.value = null;
  measuring.value = true;
  for (const backend of backends) {
    const weights = backend === "burn" ? "published" : subject.weights;
    const outcome = await measureOn(backend, { ...subject, weights, open }, signal).then(
      (measured) => ({ measured }),
      (error) => ({ problem: explain(error) }),
    );
    if (signal.aborted) return;
    outcomes.push({ backend, weights, ...outcome });
    results.value = { subject, outcomes: [...outcomes] };
  }
  stopMeasuring();
}
