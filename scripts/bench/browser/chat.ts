/** The request that every engine is timed on: a new prompt of 128 tokens, then 32 more tokens after the first. */

import type { JSHandle } from "playwright-core";
import { TaskError } from "../../shell.ts";
import { CHECK } from "../agreement.ts";
import type { Readings } from "../rounds.ts";
import { type Engine, type Messages, timeReply } from "./engines.ts";

export const PROMPT_TOKENS = 128;
export const DECODED_TOKENS = 32;
/** The template's tokens before the system prompt: all that two rounds share. */
export const SHARED_TOKENS = 3;
/** A token each, and one a round. */
export const OPENERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const FEWEST_DECODED_TOKENS = 8;

const SYSTEM =
  "You are a storyteller who travels from village to village. Your stories are long and full of detail, and each one " +
  "begins with the weather, then describes the place, and only then brings in the people who live there.";
const REQUEST =
  "Tell me a long story about an old keeper of a lighthouse on an island in the north. One winter night the lamp " +
  "goes out, and a fishing boat is still at sea. His granddaughter has come to stay for the first time, and she is " +
  "afraid of the dark. Take care to begin on the morning before the storm.";

export const SHORT_CHAT: Messages = [{ role: "user", content: CHECK.question }];

/** Also lets the browser compile the hot functions fully. */
export async function greedyText(engine: JSHandle<Engine>): Promise<string> {
  return (await engine.evaluate(timeReply, { messages: SHORT_CHAT, maxTokens: CHECK.tokens })).text;
}

/** An engine that may keep a prefix gets no credit for its `reused` tokens. */
export async function timeChat(name: string, engine: JSHandle<Engine>, round: number, reused = 0): Promise<Readings> {
  const messages: Messages = [
    { role: "system", content: `${OPENERS[round]}. ${SYSTEM}` },
    { role: "user", content: REQUEST },
  ];
  const timed = await engine.evaluate(timeReply, { messages, maxTokens: 1 + DECODED_TOKENS });
  if (timed.promptTokens !== PROMPT_TOKENS || timed.tokens <= FEWEST_DECODED_TOKENS) {
    throw new TaskError(`${name} read ${timed.promptTokens} tokens of ${PROMPT_TOKENS}, and wrote ${timed.tokens}.`);
  }
  return { prefill: (PROMPT_TOKENS - reused) / timed.firstSeconds, decode: (timed.tokens - 1) / timed.restSeconds };
}
