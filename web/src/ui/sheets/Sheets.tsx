import { sheet } from "../../state/view.ts";
import type { Workspace } from "../../state/workspace.ts";
import { MeasureSheet } from "../measure/MeasureSheet.tsx";
import { ModelsSheet } from "./ModelsSheet.tsx";
import { ResetSheet } from "./ResetSheet.tsx";
import { SettingsSheet } from "./SettingsSheet.tsx";
import { ShortcutsSheet } from "./ShortcutsSheet.tsx";

export function Sheets({ workspace }: { workspace: Workspace | null }) {
  switch (sheet.value) {
    case "models":
      return <ModelsSheet workspace={workspace} />;
    case "settings":
      return workspace && <SettingsSheet workspace={workspace} />;
    case "measure":
      return <MeasureSheet workspace={workspace} />;
    case "reset":
      return workspace && <ResetSheet workspace={workspace} />;
    case "shortcuts":
      return <ShortcutsSheet />;
    default:
      return null;
  }
}
