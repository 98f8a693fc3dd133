/** Whether a peer computes the same model: speed at computing something else would mean nothing. */

import { TaskError } from "../shell.ts";
import { rounded } from "./report.ts";
import { mean } from "./rounds.ts";

/** Greedy text scores about -1 a token, and that of a wrongly converted model below -5. */
const LEAST_MEAN_LOGPROB = -2.5;

export const CHECK = { question: "Tell me a long story about a lighthouse.", tokens: 16 };

/** Describes how `text` compares with ours. `logprobs` are its own under our published weights, end token last. */
export function agreement(name: string, text: string, ours: string, logprobs: number[]): string {
  const likelihood = mean(logprobs.slice(0, -1));
  if (!(likelihood >= LEAST_MEAN_LOGPROB)) {
    throw new TaskError(`${name} does not compute the model. It wrote ${JSON.stringify(text)} for "${ours}".`);
  }
  const [words, ourWords] = [text.trim().split(/\s+/), ours.trim().split(/\s+/)];
  const parted = ourWords.findIndex((word, place) => word !== words[place]);
  if (parted < 0) return "the same greedy text";
  return `greedy text parts after ${parted} of ${ourWords.length} words, at ${rounded(likelihood, 2)} nats a token`;
}
