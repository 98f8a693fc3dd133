import { useSignal } from "@preact/signals";
import { Check, Copy } from "lucide-preact";
import { Button } from "../controls.tsx";

function selectAll(box: HTMLTextAreaElement | null): void {
  box?.focus();
  box?.select();
}

/** Where the clipboard is refused, or missing as on plain HTTP, the text is shown ready to copy by hand. */
export function CopyReport({ report }: { report: string }) {
  const state = useSignal<"ready" | "copied" | "refused">("ready");
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(report);
      state.value = "copied";
    } catch {
      state.value = "refused";
    }
  };
  return (
    <>
      <Button look="primary" icon={state.value === "copied" ? Check : Copy} onClick={copy}>
        Copy
      </Button>
      <span class="hint" role="status">
        {state.value === "copied" && "Copied, as Markdown."}
      </span>
      {state.value === "refused" && (
        <div class="field">
          <label for="measure-report">The browser refused the clipboard. Copy this text instead</label>
          <textarea id="measure-report" readOnly rows={8} value={report} ref={selectAll} />
        </div>
      )}
    </>
  );
}
