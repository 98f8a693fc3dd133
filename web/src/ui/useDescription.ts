import { useEffect, useState } from "preact/hooks";
import { describeModel, type ModelDescription } from "thumbwheel";
import { megabytes } from "../content/format.ts";
import { hub } from "../state/address.ts";

/** A model's size. It stays unknown if the hub is out of reach, and opening the model then says why. */
export function useDescription(model: string): ModelDescription | undefined {
  const [description, setDescription] = useState<ModelDescription>();
  useEffect(() => {
    const controller = new AbortController();
    describeModel(model, { hub, signal: controller.signal }).then(setDescription, () => setDescription(undefined));
    return () => controller.abort();
  }, [model]);
  return description;
}

export function sizeText(description: ModelDescription | undefined): string {
  if (!description) return "One download";
  return description.cached ? "Already in this browser" : `${megabytes(description.bytes)}, downloaded once`;
}
