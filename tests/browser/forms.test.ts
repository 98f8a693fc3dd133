/** The forms meant for graphics cards, through Chromium's shader compiler and the self-test. */

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { openKitWith } from "./kit.ts";

/** Passes for a graphics card on which timed work takes no time, so that the richest form wins each race. */
function graphicsCard(): void {
  Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { value: false });
  const { beginComputePass } = GPUCommandEncoder.prototype;
  GPUCommandEncoder.prototype.resolveQuerySet = () => {};
  GPUCommandEncoder.prototype.beginComputePass = function (descriptor) {
    const pass = beginComputePass.call(this, descriptor);
    if (descriptor?.timestampWrites) pass.dispatchWorkgroups = () => {};
    return pass;
  };
}

/** Offers subgroups, and then cannot compile them. */
function refuseSubgroups(): void {
  const { createShaderModule } = GPUDevice.prototype;
  GPUDevice.prototype.createShaderModule = function (descriptor) {
    return createShaderModule.call(this, { ...descriptor, code: descriptor.code.replace("enable subgroups;", "") });
  };
}

async function reasonWith(t: TestContext, ...preludes: (() => void)[]): Promise<string> {
  const kit = await openKitWith(t, new Function(preludes.map((each) => `(${each})();`).join("")) as () => void, "gpu");
  return kit.evaluate(async ({ open }) => (await open({ backend: "auto" })).backendReason);
}

test("gpu: subgroups are asked for, and their forms pass the self-test", async (t) => {
  assert.match(await reasonWith(t, graphicsCard), /; subgroup matvec, cooperative matmul, subgroup reductions\)/);
});

test("gpu: forms that do not compile give way to the cooperative ones", async (t) => {
  assert.match(
    await reasonWith(t, graphicsCard, refuseSubgroups),
    /; cooperative matvec, cooperative matmul, cooperative reductions, as richer forms failed\)/,
  );
});
