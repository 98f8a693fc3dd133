import { signal } from "@preact/signals";
import { explain } from "../content/problems.ts";

export interface Notice {
  tone: "info" | "warning";
  /** A new notice replaces an old one with the same title. */
  title: string;
  detail?: string;
  action?: { label: string; run: () => void };
}

export const notices = signal<readonly Notice[]>([]);

/** The text of the live region that screen readers speak. */
export const announcement = signal("");

export function dismiss(title: string): void {
  notices.value = notices.peek().filter((notice) => notice.title !== title);
}

export function notify(notice: Notice): void {
  dismiss(notice.title);
  notices.value = [...notices.peek(), notice];
}

/** Runs something that the user asked for, and tells them why if it fails. */
export async function attempt(failureTitle: string, action: () => Promise<unknown>): Promise<boolean> {
  try {
    await action();
    return true;
  } catch (error) {
    const { code, detail } = explain(error);
    if (code !== "disposed") notify({ tone: "warning", title: failureTitle, detail });
    return false;
  }
}
