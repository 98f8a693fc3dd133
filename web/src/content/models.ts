export const POCKET = "pocket";

/** A hub id without its revision, as `trainer.model` gives it. */
export function modelId(model: string): string {
  return model.replace(/@[^/]*$/, "");
}

export function modelName(model: string): string {
  if (model === POCKET) return "Pocket";
  const last = modelId(model).split("/").findLast(Boolean) ?? model;
  return last.replace(/-instruct$/i, "");
}
