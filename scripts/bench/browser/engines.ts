/** Each library's public API behind one shape. These functions run in the page, and so use nothing outside themselves. */

import type { Trainer, TrainerOptions } from "thumbwheel";

export type Messages = { role: "system" | "user" | "assistant"; content: string }[];

export interface Reply {
  text: string;
  promptTokens: number;
  tokens: number;
}

export interface Engine {
  /** A greedy reply. `onOutput` is called as soon as there is any, and may be called again. */
  reply(messages: Messages, maxTokens: number, onOutput: () => void): Promise<Reply>;
}

export interface OurEngine extends Engine {
  trainer: Trainer;
}

export async function openThumbwheel(options: TrainerOptions): Promise<OurEngine> {
  const { createTrainer }: typeof import("thumbwheel") = await import(`${location.origin}/thumbwheel/index.js`);
  const trainer = await createTrainer({ backend: "cpu", hub: "/hub", seed: 1, ...options });
  return {
    trainer,
    async reply(messages, max_tokens, onOutput) {
      const request = { messages, max_tokens, temperature: 0, stream_options: { include_usage: true } };
      let text = "";
      for await (const { choices, usage } of await trainer.chat.completions.create({ ...request, stream: true })) {
        onOutput();
        text += choices[0]?.delta.content ?? "";
        if (usage) return { text, promptTokens: usage.prompt_tokens, tokens: usage.completion_tokens };
      }
      throw new Error("The stream ended with no usage.");
    },
  };
}

/** `runtime` is the suffix of one of ONNX Runtime's Wasm builds. It runs on the page's thread, which is its fastest. */
export async function openTransformers({ variant, runtime }: { variant: string; runtime: string }): Promise<Engine> {
  const modules = `${location.origin}/peers/npm/node_modules`;
  const library = await import(`${modules}/@huggingface/transformers/dist/transformers.min.js`);
  const { env, AutoModelForCausalLM, AutoTokenizer } = library;
  const build = `${modules}/onnxruntime-web/dist/ort-wasm-simd-threaded${runtime}`;
  Object.assign(env, { remoteHost: location.origin, remotePathTemplate: "peers/{model}/" });
  Object.assign(env.backends.onnx.wasm, { numThreads: 1, wasmPaths: { mjs: `${build}.mjs`, wasm: `${build}.wasm` } });
  // `dtype` only picks a file's name, and each variant has a folder of its own.
  const options = { device: "wasm", dtype: "fp32", use_external_data_format: true };
  const [tokenizer, model] = await Promise.all([
    AutoTokenizer.from_pretrained(`models/${variant}`),
    AutoModelForCausalLM.from_pretrained(`models/${variant}`, options),
  ]);
  return {
    async reply(messages, max_new_tokens, onOutput) {
      const inputs = tokenizer.apply_chat_template(messages, { add_generation_prompt: true, return_dict: true });
      const promptTokens: number = inputs.input_ids.dims[1];
      // A streamer is given the prompt first. TextStreamer would hold the first token back until its word ends.
      let calls = 0;
      const streamer = { put: () => calls++ > 0 && onOutput(), end() {} };
      const output = await model.generate({ ...inputs, max_new_tokens, do_sample: false, streamer });
      const ids: bigint[] = output.tolist()[0].slice(promptTokens);
      return { text: tokenizer.decode(ids, { skip_special_tokens: true }), promptTokens, tokens: ids.length };
    },
  };
}

export async function openWllama({ format, settings }: { format: string; settings: object }): Promise<Engine> {
  const folder = `${location.origin}/peers/npm/node_modules/@wllama/wllama/esm`;
  const { Wllama } = await import(`${folder}/index.min.js`);
  const wllama = new Wllama({ default: `${folder}/wasm/wllama.wasm` }, { suppressNativeLog: true });
  // Otherwise it may fetch another build from a CDN.
  wllama.setCompat(null);
  const oneThread = { n_threads: 1, n_gpu_layers: 0, n_parallel: 1, n_ctx: 512 };
  await wllama.loadModelFromUrl(`${location.origin}/peers/models/${format}.gguf`, { ...oneThread, ...settings });
  return {
    async reply(messages, max_tokens, onOutput) {
      const request = { messages, max_tokens, temperature: 0, top_k: 1, cache_prompt: false, stream: true };
      const reply = { text: "", promptTokens: 0, tokens: 0 };
      for await (const { choices, timings } of await wllama.createChatCompletion(request)) {
        const content = choices[0]?.delta.content ?? "";
        if (content) onOutput();
        reply.text += content;
        if (timings) Object.assign(reply, { promptTokens: timings.prompt_n, tokens: timings.predicted_n });
      }
      return reply;
    },
  };
}

/** The one clock that all of them are timed by. `firstAt` is a time on the page's clock, in milliseconds. */
export async function timeReply(engine: Engine, { messages, maxTokens }: { messages: Messages; maxTokens: number }) {
  let firstAt = 0;
  const start = performance.now();
  const reply = await engine.reply(messages, maxTokens, () => {
    firstAt ||= performance.now();
  });
  return {
    ...reply,
    firstAt,
    firstSeconds: (firstAt - start) / 1000,
    restSeconds: (performance.now() - firstAt) / 1000,
  };
}
