/** From a cached model to its first token, in a fresh page. */

import type { JSHandle, Page, Request } from "playwright-core";
import { TaskError } from "../../shell.ts";
import type { Readings } from "../rounds.ts";
import { SHORT_CHAT } from "./chat.ts";
import { type Engine, timeReply } from "./engines.ts";
import type { Site } from "./site.ts";

const WEIGHTS_FILE = /\.(safetensors|onnx_data)$/;

/** The clock starts before the library is imported. `open` must have run on this site before. */
export async function timeStart(site: Site, open: (page: Page) => Promise<JSHandle<Engine>>): Promise<Readings> {
  const page = await site.newPage();
  let fetched: string | undefined;
  const watch = (request: Request) => {
    if (WEIGHTS_FILE.test(request.url())) fetched = request.url();
  };
  site.context.on("request", watch);
  try {
    const startAt = await page.evaluate(() => performance.now());
    const { firstAt } = await (await open(page)).evaluate(timeReply, { messages: SHORT_CHAT, maxTokens: 1 });
    if (fetched) throw new TaskError(`${fetched} was not in the browser's cache. Is the disk nearly full?`);
    return { seconds: (firstAt - startAt) / 1000 };
  } finally {
    site.context.off("request", watch);
    await page.close();
  }
}
