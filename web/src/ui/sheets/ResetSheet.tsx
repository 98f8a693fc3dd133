import { count } from "../../content/format.ts";
import type { Workspace } from "../../state/workspace.ts";
import { Button } from "../controls.tsx";
import { closeSheet, Sheet } from "./Sheet.tsx";

export function ResetSheet({ workspace }: { workspace: Workspace }) {
  const reset = () => {
    closeSheet();
    return workspace.reset();
  };
  return (
    <Sheet title={`Reset ${workspace.name}?`}>
      <p>
        It forgets what it learnt from {count(workspace.status.value.reactions, "reaction")}, and this chat is cleared.
        That cannot be undone. Your reactions can still be exported, and other models keep what they have learnt.
      </p>
      <div class="row end">
        <Button onClick={closeSheet}>Keep it</Button>
        <Button look="danger" onClick={reset}>
          Reset
        </Button>
      </div>
    </Sheet>
  );
}
