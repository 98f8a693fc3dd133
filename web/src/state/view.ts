import { signal } from "@preact/signals";

/** The open dialog. */
export const sheet = signal<"models" | "settings" | "shortcuts" | "reset" | null>(null);
/** The half of the workspace that a narrow screen shows. */
export const pane = signal<"chat" | "learning">("chat");
