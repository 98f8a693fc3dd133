// The entry point of every npm script. Plain JavaScript, because it installs what runs the TypeScript.

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";
import { fileURLToPath } from "node:url";

const root = realpathSync(fileURLToPath(new URL("..", import.meta.url)));
const [task = "", ...args] = process.argv.slice(2);

/** @type {(path: string) => any} */
const readJson = (path) => (existsSync(join(root, path)) ? JSON.parse(readFileSync(join(root, path), "utf8")) : {});

/** npm also runs `prepare` after an install inside the checkout. Only packing and installing elsewhere need a build. */
function isInstallInCheckout() {
  const startedIn = realpathSync(process.env.INIT_CWD ?? root) + sep;
  return (
    startedIn.startsWith(root + sep) &&
    !["pack", "publish", "run", "run-script"].includes(process.env.npm_command ?? "")
  );
}

function packagesAreCurrent() {
  const locked = readJson("package-lock.json").packages;
  return Object.keys(readJson("package.json").devDependencies).every(
    (name) => readJson(`node_modules/${name}/package.json`).version === locked[`node_modules/${name}`].version,
  );
}

if (task === "prepare" && isInstallInCheckout()) process.exit(0);

if (!packagesAreCurrent()) {
  console.error("Installing npm packages");
  // Through the shell, since npm is a .cmd file on Windows.
  const { status } = spawnSync("npm ci --include=dev --ignore-scripts", { cwd: root, shell: true, stdio: [0, 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

process.chdir(root);
(await import("tsx/esm/api")).register();
await (await import("./tasks.ts")).runTask(task, args);
