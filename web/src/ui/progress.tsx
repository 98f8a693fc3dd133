import type { Progress } from "thumbwheel";
import { megabytes } from "../content/format.ts";

export function shareDone(progress: Progress | undefined): number {
  return progress?.total ? progress.loaded / progress.total : 0;
}

export function progressText(progress: Progress | undefined): string {
  if (!progress) return "Getting ready…";
  if (progress.loaded >= progress.total) return "Starting it up…";
  const source = progress.stage === "download" ? "downloaded" : "read from this browser's cache";
  return `${megabytes(progress.loaded)} of ${megabytes(progress.total)} ${source}`;
}

export function ProgressBar({ name, progress }: { name: string; progress: Progress | undefined }) {
  return <progress aria-label={`Loading ${name}`} value={shareDone(progress)} />;
}
