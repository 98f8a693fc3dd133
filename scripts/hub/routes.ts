/** The two routes of the hub that the package uses, answered from the local cache. */

import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import type { Blob } from "./blob.ts";
import type { HubCache } from "./cache.ts";
import { HubError } from "./upstream.ts";

// No part starts with a dot, so none can lead out of the cache.
const PART = String.raw`\w[\w.-]*`;
const REVISION = `${PART}(?:%2F${PART})*`;
const TREE = new RegExp(`^/api/models/(${PART}/${PART})/tree/(${REVISION})$`);
const FILE = new RegExp(`^/(${PART}/${PART})/resolve/(${REVISION})/(${PART})$`);

async function sendFile(blob: Blob, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const range = request.headers.range?.match(/^bytes=(\d+)-(\d*)$/);
  const start = Number(range?.[1] ?? 0);
  const end = range?.[2] ? Math.min(Number(range[2]) + 1, blob.size) : blob.size;
  if (range && start >= end) {
    response.writeHead(416, { "Content-Range": `bytes */${blob.size}` }).end();
    return;
  }
  // The headers wait for the first bytes, so that a refusal by the hub keeps its status.
  const chunks = blob.read(start, request.method === "HEAD" ? start : end);
  const first = await chunks.next();
  response.writeHead(range ? 206 : 200, {
    "Accept-Ranges": "bytes",
    "Content-Type": "application/octet-stream",
    "Content-Length": end - start,
    ...(range && { "Content-Range": `bytes ${start}-${end - 1}/${blob.size}` }),
  });
  if (!first.done) response.write(first.value);
  await pipeline(chunks, response);
}

/** `path` is the part of the URL after the hub's base. */
export async function answerAsHub(cache: HubCache, path: string, request: IncomingMessage, response: ServerResponse) {
  try {
    const [, id, revision, name] = TREE.exec(path) ?? FILE.exec(path) ?? [];
    if (!id || !revision) throw new HubError(404, "Not found");
    if (name) return await sendFile(await cache.file(id, decodeURIComponent(revision), name), request, response);
    const { entries } = await cache.listing(id, decodeURIComponent(revision));
    response.writeHead(200, { "Content-Type": "application/json" }).end(JSON.stringify(entries));
  } catch (error) {
    if (response.headersSent) return void response.destroy();
    const status = error instanceof HubError ? error.status : 502;
    const { message } = error as Error;
    if (status >= 500) console.error(message);
    response.writeHead(status, { "Content-Type": "text/plain" }).end(message);
  }
}
