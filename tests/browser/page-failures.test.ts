import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { POCKET } from "./harness.ts";
import { Driver, PROMPTS } from "./page-driver.ts";

const [PROMPT = ""] = PROMPTS.teach;

function alert(driver: Driver, text: RegExp): Promise<void> {
  return driver.page.getByRole("alert").filter({ hasText: text }).waitFor();
}

test("cpu: a missing model is named, with a way on, and does not end the open chat", async (t) => {
  const driver = await Driver.launch(t, "cpu");
  await driver.page.context().route(/\/hub\/.*nobody\/nothing/, (route) => route.fulfill({ status: 404 }));
  await driver.visit("?model=nobody/nothing");
  await alert(driver, /Model not found.*nobody\/nothing/);
  await driver.button("Try the pocket model").click();
  await driver.send(PROMPT);

  await driver.button("Model:").click();
  await driver.page.getByLabel("Another model").fill("nobody/nothing");
  await driver.page.keyboard.press("Enter");
  await alert(driver, /Model not found/);
  await driver.send(PROMPT);
});

test("cpu: a download can be cancelled, and one that fails can be tried again", async (t) => {
  const driver = await Driver.launch(t, "cpu");
  let weights: "hang" | "fail" | "serve" = "hang";
  await driver.page.context().route("**/folder/*", async (route) => {
    const file = new URL(route.request().url()).pathname.replace("/folder/", "");
    const isWeights = file === "model.safetensors" && route.request().method() === "GET";
    if (isWeights && weights === "fail") await route.abort();
    else if (!isWeights || weights === "serve") {
      await route.fulfill({ path: join(POCKET, file) }).catch(() => route.fulfill({ status: 404 }));
    }
  });
  const query = `?model=${encodeURIComponent("/folder/")}`;
  await driver.visit(query);
  await driver.button("Cancel").click();
  await driver.button("Start with SmolLM2").waitFor();
  assert.equal(new URL(driver.page.url()).search, "");

  weights = "fail";
  await driver.visit(query);
  await alert(driver, /The download stopped/);
  weights = "serve";
  await driver.button("Try again").click();
  await driver.send(PROMPT);
});

test("cpu: a prompt past the context is refused, and the chat goes on", async (t) => {
  const driver = await Driver.pocket(t, "cpu");
  await driver.send("print a page ".repeat(1500));
  await alert(driver, /too long for this model.*\d+/);
  assert.equal(await driver.button("Good reply").count(), 0);
  await driver.send(PROMPT);
  assert.equal(await driver.button("Good reply").count(), 1);
});

test("cpu: with no WebGPU the page runs on the CPU and says why, or offers to if told to use the GPU", async (t) => {
  const driver = await Driver.launch(t, "cpu");
  await driver.visit("?model=pocket&seed=many");
  await driver.chatIsOpen("cpu");
  assert.match(await driver.page.locator(".backend").innerText(), /on the CPU.*GPU/);
  await alert(driver, /seed in the address was ignored/);

  await driver.visit("?model=pocket&backend=gpu");
  await alert(driver, /WebGPU is not available/);
  await driver.button("Use the CPU").click();
  await driver.send(PROMPT);
  await driver.chatIsOpen("cpu");
});

test("cpu: a second tab is told about the first", async (t) => {
  const first = await Driver.pocket(t, "cpu");
  const second = new Driver(await first.page.context().newPage());
  await second.visit("?model=pocket");
  await alert(second, /open in another tab/);
  await first.page.close();
  await second.button("Try again").click();
  await second.send(PROMPT);
});

test("cpu: with the page's storage blocked it still teaches, and says what will be lost", async (t) => {
  const driver = await Driver.launch(t, "cpu");
  await driver.page.addInitScript(() => {
    Object.defineProperty(window, "localStorage", {
      get() {
        throw new DOMException("Access is denied", "SecurityError");
      },
    });
  });
  await driver.visit("?model=pocket");
  await driver.askNext();
  await driver.button("Good reply").click();
  assert.equal(await driver.learnt(1), 1);
  await alert(driver, /will not survive a reload/);
});
