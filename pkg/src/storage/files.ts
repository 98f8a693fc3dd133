/** Files in the origin's private file system, which a worker reads many times as fast as IndexedDB. No call fails. */

/** Only workers have these, so TypeScript's DOM library lacks them. */
interface AccessHandle {
  read(into: Uint8Array): number;
  write(bytes: Uint8Array): number;
  truncate(size: number): void;
  close(): void;
}
type WorkerFile = FileSystemFileHandle & { createSyncAccessHandle(): Promise<AccessHandle> };

async function orElse<T>(fallback: T, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch {
    return fallback;
  }
}

/** A folder that need not exist. Private windows and pages on plain HTTP may have no file system at all. */
export class Folder {
  readonly #path: string[];
  #handle: Promise<FileSystemDirectoryHandle> | undefined;

  constructor(...path: string[]) {
    this.#path = path;
  }

  /** Whether the file filled `into`. */
  read(name: string, into: Uint8Array): Promise<boolean> {
    return this.#access(name, false, (file) => file.read(into) === into.length);
  }

  /** Whether it was written. It is not flushed, so readers must check what they get. */
  async write(name: string, bytes: Uint8Array): Promise<boolean> {
    const written = await this.#access(name, true, (file) => {
      file.truncate(bytes.length);
      return file.write(bytes) === bytes.length;
    });
    if (!written) await this.remove(name);
    return written;
  }

  /** A file, or a folder with all that is in it. */
  remove(name: string): Promise<void> {
    return orElse(undefined, async () => (await this.#open(false)).removeEntry(name, { recursive: true }));
  }

  #access(name: string, create: boolean, use: (file: AccessHandle) => boolean): Promise<boolean> {
    return orElse(false, async () => {
      this.#handle ??= this.#open(create);
      const folder = await this.#handle.catch(() => (this.#handle = this.#open(create)));
      const entry = (await folder.getFileHandle(name, { create })) as WorkerFile;
      // A file that another tab has open would be refused, not awaited.
      return navigator.locks.request(`thumbwheel:file:${[...this.#path, name].join("/")}`, async () => {
        const file = await entry.createSyncAccessHandle();
        try {
          return use(file);
        } finally {
          file.close();
        }
      });
    });
  }

  async #open(create: boolean): Promise<FileSystemDirectoryHandle> {
    let folder = await navigator.storage.getDirectory();
    for (const name of this.#path) folder = await folder.getDirectoryHandle(name, { create });
    return folder;
  }
}
