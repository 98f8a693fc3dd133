import { Check } from "lucide-preact";
import type { Trait } from "../content/goals.ts";

export function TraitTag({ trait, text, finished = true }: { trait?: Trait; text: string; finished?: boolean }) {
  if (!trait) return null;
  if (!trait.test(text, finished)) return <span class="tag">{trait.no}</span>;
  return (
    <span class="tag good">
      <Check aria-hidden="true" />
      {trait.yes}
    </span>
  );
}
