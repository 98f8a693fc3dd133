/** `trainer.measure`, on the calling thread. */

import * as check from "./checks.js";
import type { Connection } from "./connection.js";
import type { Measurement, MeasureOptions, MeasureSizes } from "./types.js";

const CASES = ["decode", "prefill", "step"] as const;
const MOST = { runs: 1000, replies: 1000, promptTokens: 1e6, replyTokens: 1e6, systemTokens: 1e6 };

function checkedSizes(fields: Record<string, unknown>): MeasureSizes {
  const counts = Object.entries(MOST).map(([name, most]) => [
    name,
    check.optional(fields[name], (value) => check.integerIn(name, value, 1, most)),
  ]);
  const cases = check.optional(fields.cases, (value) =>
    check.list("cases", value, [0, CASES.length], (name, each) => check.oneOf(name, each, CASES)),
  );
  return { ...Object.fromEntries(counts), cases };
}

export async function measure(connection: Connection, options: MeasureOptions = {}): Promise<Measurement> {
  const known = ["cases", ...Object.keys(MOST), "signal", "onProgress"];
  const sizes = checkedSizes(check.object("measure's options", options, known));
  check.optional(options.onProgress, (value) => check.callback("onProgress", value));
  let ours: string | undefined;
  const unlisten = connection.on("measuring", ({ job, progress }) => job === ours && options.onProgress?.(progress));
  try {
    return await connection.abortable(check.signal(options.signal), (remote, job) => {
      ours = job;
      return remote.measure(job, sizes);
    });
  } finally {
    unlisten();
  }
}
