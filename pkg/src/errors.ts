import type { ErrorCode } from "./types.js";

/** Every failure of the package. `code` is for programs, `message` for people. */
export class ThumbwheelError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    // Code written for fetch() recognises a cancellation by this name.
    this.name = code === "aborted" ? "AbortError" : "ThumbwheelError";
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  const { message, name } = Object(error) as Partial<Error>;
  return message || name || String(error);
}

/** Wasm throws plain errors with a `code`. Anything without one is a fault of ours. */
export function codeOf(error: unknown): ErrorCode {
  const { code } = Object(error) as { code?: unknown };
  return typeof code === "string" ? (code as ErrorCode) : "internal";
}

export function aborted(): ThumbwheelError {
  return new ThumbwheelError("aborted", "The call was aborted.");
}

/** Runs `action` when the signal aborts, or now if it has. Returns a function that stops watching. */
export function onAbort(signal: AbortSignal | undefined, action: () => void): () => void {
  if (signal?.aborted) action();
  else signal?.addEventListener("abort", action, { once: true });
  return () => signal?.removeEventListener("abort", action);
}

/** Stops waiting for `work`, which itself goes on, when the signal aborts. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const unwatch = onAbort(signal, () => reject(aborted()));
    work.then(resolve, reject).finally(unwatch);
  });
}
