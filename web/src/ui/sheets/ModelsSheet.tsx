import { useSignal } from "@preact/signals";
import { DEFAULT_MODEL } from "thumbwheel";
import { LARGER_MODEL, modelId, modelName, POCKET } from "../../content/models.ts";
import { openModel } from "../../state/models.ts";
import type { Workspace } from "../../state/workspace.ts";
import { Button } from "../controls.tsx";
import { sizeText, useDescription } from "../useDescription.ts";
import { closeSheet, Sheet } from "./Sheet.tsx";

export function ModelsSheet({ workspace }: { workspace: Workspace | null }) {
  const other = useSignal("");
  const description = useDescription(DEFAULT_MODEL);
  const larger = useDescription(LARGER_MODEL);
  const current = workspace?.trainer.model;
  const models = new Map([
    [DEFAULT_MODEL, `A real, small chat model. ${sizeText(description)}.`],
    [LARGER_MODEL, `Better replies, at under half the speed. ${sizeText(larger)}.`],
    [POCKET, "A toy that knows a made-up help desk and small sums. It starts at once."],
  ]);
  if (current && ![...models.keys()].map(modelId).includes(current)) models.set(current, current);

  const choose = (model: string) => {
    closeSheet();
    if (modelId(model) !== current) void openModel(model);
  };
  const onSubmit = (event: Event) => {
    event.preventDefault();
    if (other.value.trim()) choose(other.value.trim());
  };
  return (
    <Sheet title="Models">
      <ul class="models">
        {[...models].map(([model, about]) => (
          <li key={model}>
            <div>
              <strong>{modelName(model)}</strong>
              <p class="hint">{about}</p>
            </div>
            {modelId(model) === current ? (
              <span class="tag good">In use</span>
            ) : (
              <Button onClick={() => choose(model)}>
                Use<span class="visually-hidden"> {modelName(model)}</span>
              </Button>
            )}
          </li>
        ))}
      </ul>
      <form class="field" onSubmit={onSubmit}>
        <label for="other-model">Another model</label>
        <div class="input-row">
          <input
            id="other-model"
            required
            autocapitalize="off"
            spellcheck={false}
            placeholder="Qwen/Qwen2.5-0.5B-Instruct"
            value={other}
            onInput={(event) => (other.value = event.currentTarget.value)}
          />
          <Button type="submit">Load</Button>
        </div>
        <p class="hint">A Llama, Qwen2 or Qwen3 model, by its Hugging Face id or the URL of its folder.</p>
      </form>
      <div class="aside">
        <strong>What carries over</strong>
        <p>
          Each model keeps its own chat and what it has learnt. Your reactions to one model also teach the reward head
          of every other, which scores replies. They do not train the other's weights.
        </p>
      </div>
    </Sheet>
  );
}
