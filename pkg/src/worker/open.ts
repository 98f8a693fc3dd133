/** Start-up. The cheap checks come first, so that nothing is downloaded in vain. */

import { methods } from "../../wasm/thumbwheel.js";
import { oneOf } from "../checks.js";
import { loadModel } from "../models/load.js";
import type { Notify, OpenRequest, Warn } from "../protocol.js";
import { Profile } from "../storage/profile.js";
import type { Progress } from "../types.js";
import { Journal } from "./journal.js";
import { LiveModel } from "./model.js";
import { startWasm } from "./wasm.js";

export interface Opened {
  model: LiveModel;
  profile: Profile;
  journal: Journal;
  seed: number;
  system: string | null;
}

export async function open(request: OpenRequest, notify: Notify, onChange: () => void): Promise<Opened> {
  const { source, backend, weights, settings } = request;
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

  const onProgress = (now: Progress) => notify("progress", now);
  const load = () => loadModel({ source, backend, weights, options: { seed, method }, onProgress, warn });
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
