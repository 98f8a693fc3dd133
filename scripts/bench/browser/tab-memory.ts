/** A tab's resident memory, which also has what lies outside Wasm memory: code, streams and the browser's own. */

import { readFileSync } from "node:fs";
import { outputOf } from "../../shell.ts";
import type { Site } from "./site.ts";

/** Linux and Windows keep the true peak. Elsewhere this is the current size. */
function residentBytes(pid: number): number {
  if (process.platform === "linux") {
    return Number(readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)?.[1]) * 1024;
  }
  if (process.platform !== "win32") return Number(outputOf("ps", ["-o", "rss=", "-p", `${pid}`])) * 1024;
  return Number(outputOf("powershell", ["-Command", `(Get-Process -Id ${pid}).PeakWorkingSet64`]));
}

/** The peak of the largest open tab, with its worker. */
export async function largestTabBytes({ context }: Site): Promise<number> {
  const session = await context.browser()?.newBrowserCDPSession();
  if (!session) throw new Error("The profile has no browser to ask about its processes.");
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  await session.detach();
  return Math.max(...processInfo.filter(({ type }) => type === "renderer").map(({ id }) => residentBytes(id)));
}
