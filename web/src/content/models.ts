export const POCKET = "pocket";
export const LARGER_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951";

/** A hub id without its revision, as `trainer.model` gives it. */
export function modelId(model: string): string {
  return model.replace(/@[^/]*$/, "");
}

export function modelName(model: string): string {
  if (model === POCKET) return "Pocket";
  const last = modelId(model).split("/").findLast(Boolean) ?? model;
  return last.replace(/-instruct$/i, "");
}
