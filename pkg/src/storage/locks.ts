/** Web Locks that last until the worker ends. */

/**
 * "unavailable" where there are no locks: on plain HTTP, or with storage blocked.
 * "busy" if another holder has not let go within `patienceMs`.
 */
export function holdLock(name: string, patienceMs: number): Promise<"held" | "busy" | "unavailable"> {
  return new Promise((resolve) => {
    if (!navigator.locks) return resolve("unavailable");
    const signal = AbortSignal.timeout(patienceMs);
    const hold = () => {
      resolve("held");
      return new Promise(() => {});
    };
    navigator.locks.request(name, { signal }, hold).catch(() => resolve(signal.aborted ? "busy" : "unavailable"));
  });
}
