/** Command-line arguments, with errors that need no stack trace. */

import { type ParseArgsConfig, parseArgs } from "node:util";
import { TaskError } from "../shell.ts";

export function parse<Config extends ParseArgsConfig>(config: Config, usage: string) {
  try {
    return parseArgs(config);
  } catch (error) {
    throw new TaskError(`${(error as Error).message}\n\n${usage}`);
  }
}

export function wholeNumber(flag: string, text: string, least: number, most: number): number {
  const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
  if (value >= least && value <= most) return value;
  throw new TaskError(`${flag} takes a whole number from ${least} to ${most}, not "${text}".`);
}
