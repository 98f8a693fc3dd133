import { signal } from "@preact/signals";

/** The open dialog. */
export const sheet = signal<"models" | "settings" | "measure" | "shortcuts" | "reset" | null>(null);
/** True while the device is being timed, which background work would spoil. */
export const measuring = signal(false);
/** The half of the workspace that a narrow screen shows. */
export const pane = signal<"chat" | "learning">("chat");
