/** Virtual environments for the Python under tools/. */

import { join } from "node:path";
import { aptInstall, EXE, outputOf, ROOT, run, TaskError } from "./shell.ts";

export const PYTHON_FOLDER = join(ROOT, "tools");

export function pythonOf(venv: string): string {
  return join(venv, process.platform === "win32" ? "Scripts" : "bin", `python${EXE}`);
}

/** Creates the environment, or completes it. `purpose` starts the message when there is no Python. */
export function installPython(venv: string, requirements: string, purpose: string): void {
  const find = () => ["python3", "python"].find((name) => outputOf(name, ["-m", "ensurepip", "--version"]));
  if (!find()) aptInstall(["python3-venv"]);
  const system = find();
  if (!system) throw new TaskError(`${purpose} needs Python 3.11 or later, with its venv module.`);
  run(system, ["-m", "venv", venv]);
  run(pythonOf(venv), ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", requirements]);
}
