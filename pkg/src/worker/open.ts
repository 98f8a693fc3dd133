/** Start-up. The cheap checks come first, so that nothing is downloaded in vain. */

import init, { methods } from "../../wasm/thumbwheel.js";
import { oneOf } from "../checks.js";
import { messageOf, ThumbwheelError } from "../errors.js";
import { loadModel } from "../models/load.js";
import type { Notify, OpenRequest, Warn } from "../protocol.js";
import { Profile } from "../storage/profile.js";
import { Journal } from "./journal.js";
import { LiveModel } from "./model.js";

export interface Opened {
  model: LiveModel;
  profile: Profile;
  journal: Journal;
  seed: number;
  system: string | null;
}

async function startWasm(): Promise<void> {
  // Relative to the built worker.
  const url = new URL("./thumbwheel_bg.wasm", import.meta.url);
  try {
    await init({ module_or_path: url });
  } catch (error) {
    const advice = "It needs WebAssembly with SIMD, and a page whose policy allows 'wasm-unsafe-eval'";
    throw new ThumbwheelError("worker_failed", `${url} did not load (${messageOf(error)}). ${advice}.`);
  }
}

export async function open(request: OpenRequest, notify: Notify, onChange: () => void): Promise<Opened> {
  const { source, backend, settings } = request;
  const warn: Warn = (code, message) => notify("warning", { code, message });
  await startWasm();
  const names = methods().map(({ name }) => name);
  if (settings.method !== undefined) oneOf("method", settings.method, names);

  const profile = await Profile.open(request.profile, source.id, (why) => {
    onChange();
    warn(
      "storage_unavailable",
      `Reactions are kept only until this tab closes, so export them. Storage failed: ${why}`,
    );
  });
  const stored = await profile.settings();
  const seed = request.seed ?? stored.seed ?? Math.floor(Math.random() * 2 ** 32);
  const method = settings.method ?? names.find((name) => name === stored.method);

  const load = () =>
    loadModel({ source, backend, options: { seed, method }, onProgress: (now) => notify("progress", now), warn });
  const onRebuilt = () => {
    notify("device", model.device);
    onChange();
  };
  const model: LiveModel = new LiveModel(await load(), { load, warn, onRebuilt });
  const journal = new Journal(model, profile);
  await journal.recover(warn);
  // Kept, so that an adapter rebuilt from the log is the same adapter.
  if (seed !== stored.seed) await profile.saveSettings({ seed });
  notify("device", model.device);
  return { model, profile, journal, seed, system: { ...stored, ...settings }.system ?? null };
}
