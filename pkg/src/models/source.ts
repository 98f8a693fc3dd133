/** What a model's name means. */

import * as check from "../checks.js";

export const DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
export const DEFAULT_REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac";
export const DEFAULT_HUB = "https://huggingface.co";

/** `id` is what replies are logged under. `folder` ends in a slash, and is the key in the cache. */
export type ModelSource =
  | { kind: "pocket"; id: "pocket" }
  | { kind: "folder"; id: string; folder: string }
  | { kind: "hub"; id: string; folder: string; tree: string };

const HUB_ID = /^(?<id>\w[\w.-]*\/\w[\w.-]*)(?:@(?<revision>\w[\w./-]*))?$/;
const FOLDER_URL = /^(https?:\/\/|\.{0,2}\/)/;

function folderUrl(name: string, address: string): string {
  const base = globalThis.document?.baseURI ?? globalThis.location?.href;
  let url: URL | undefined;
  try {
    url = new URL(address, base);
  } catch {
    // Refused below, with the rest.
  }
  if (!url || !FOLDER_URL.test(address) || url.search || url.hash || url.username) {
    throw check.mustBe(name, "the http or https URL of a folder, with no query or password", address);
  }
  return url.href.replace(/\/?$/, "/");
}

export function modelSource(model: unknown, hub: unknown): ModelSource {
  const name = check.text("model", model);
  const base = folderUrl("hub", check.text("hub", hub ?? DEFAULT_HUB));
  if (name === "pocket") return { kind: "pocket", id: name };
  if (FOLDER_URL.test(name)) {
    const folder = folderUrl("model", name);
    return { kind: "folder", id: folder, folder };
  }
  const { id, revision } = HUB_ID.exec(name)?.groups ?? {};
  if (!id) throw check.mustBe("model", `"pocket", a hub id such as "${DEFAULT_MODEL}", or a folder's URL`, name);
  const at = encodeURIComponent(revision ?? (id === DEFAULT_MODEL ? DEFAULT_REVISION : "main"));
  return { kind: "hub", id, folder: `${base}${id}/resolve/${at}/`, tree: `${base}api/models/${id}/tree/${at}` };
}
