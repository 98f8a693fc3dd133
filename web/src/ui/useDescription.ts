import { useEffect, useState } from "preact/hooks";
import { describeModel, type ModelDescription } from "thumbwheel";
import { megabytes } from "../content/format.ts";
import { hub } from "../state/address.ts";

/** Undefined until the hub answers, and null if it does not. Opening the model then says why. */
type Description = ModelDescription | null | undefined;

export function useDescription(model: string): Description {
  const [description, setDescription] = useState<Description>();
  useEffect(() => {
    const controller = new AbortController();
    describeModel(model, { hub, signal: controller.signal }).then(setDescription, () => setDescription(null));
    return () => controller.abort();
  }, [model]);
  return description;
}

export function sizeText(description: Description): string {
  if (description === undefined) return "Checking its size";
  if (description === null) return "The model hub is out of reach";
  return description.cached ? "Already in this browser" : `${megabytes(description.bytes)}, downloaded once`;
}
