/** Both precisions of weights, and both builds of the Wasm. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { BACKENDS } from "./harness.ts";
import { type Kit, openKit, openKitWith } from "./kit.ts";

function distance(a: number[], b: number[]): number {
  assert.equal(a.length, b.length);
  return Math.max(...a.map((value, index) => Math.abs(value - Number(b[index]))));
}

for (const backend of BACKENDS) {
  test(`what int8 weights learn on ${backend} opens with published ones, and scores nearly alike`, async (t) => {
    const { kit } = await openKit(t, backend);
    const { rounded, published } = await kit.evaluate(async ({ open, teach, warned }) => {
      const first = await open({ storage: "mine", weights: "int8" });
      const messages = await teach(first);
      const close = async (trainer: typeof first) => {
        const { backend, weights, status } = trainer;
        const { logprobs } = await trainer.score(messages);
        await trainer.dispose();
        return { logprobs, state: [backend, weights, status.version, status.pending, ...warned()] };
      };
      return { rounded: await close(first), published: await close(await open({ storage: "mine" })) };
    });
    assert.deepEqual(rounded.state, [backend, "int8", 2, 0]);
    assert.deepEqual(published.state, [backend, "published", 2, 0]);
    const apart = distance(rounded.logprobs, published.logprobs);
    assert.ok(apart > 1e-5 && apart < 0.3, `log-probs differ by up to ${apart}`);
  });
}

test("cpu: without relaxed SIMD it fetches the plain build alone, and chats and learns the same", async (t) => {
  const run = (kit: Kit) =>
    kit.evaluate(async ({ open, teach, prompt, sum }) => {
      const outcomes = [];
      for (const weights of ["published", "int8"] as const) {
        const trainer = await open({ weights });
        const { logprobs } = await trainer.score([...prompt(1), { role: "assistant", content: "Open the menu." }]);
        const liked = await teach(trainer);
        const taught = sum((await trainer.score(liked)).logprobs);
        await trainer.reset();
        const gain = taught - sum((await trainer.score(liked)).logprobs);
        outcomes.push({ reason: trainer.backendReason, logprobs, gain });
      }
      return outcomes;
    });
  const relaxed = await run((await openKit(t)).kit);
  const plain = await run(
    await openKitWith(t, () => {
      WebAssembly.validate = () => false;
      const { fetch } = globalThis;
      globalThis.fetch = (url, options) => fetch(`${url}`.replace("_bg.wasm", "_refused.wasm"), options);
    }),
  );
  for (const [index, { reason, logprobs, gain }] of plain.entries()) {
    assert.match(reason, /Wasm SIMD/);
    assert.match(relaxed[index]?.reason ?? "", /Wasm relaxed SIMD/);
    assert.ok(gain > 0, `the liked reply's log-prob changed by ${gain}`);
    const apart = distance(logprobs, relaxed[index]?.logprobs ?? []);
    assert.ok(apart < (index === 0 ? 1e-3 : 0.3), `log-probs differ by up to ${apart}`);
  }
});
