import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { sheet } from "../../state/view.ts";
import { Button } from "../controls.tsx";

export function closeSheet(): void {
  sheet.value = null;
}

/** A modal dialog. The browser traps the focus in it, and gives the focus back when it closes. */
export function Sheet({ title, children }: { title: string; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  // Only the backdrop belongs to the dialog itself: its content covers the rest.
  const onPointerDown = (event: Event) => event.target === dialog.current && closeSheet();
  return (
    <dialog class="sheet" ref={dialog} aria-labelledby={titleId} onCancel={closeSheet} onPointerDown={onPointerDown}>
      <div class="sheet-head">
        <h2 id={titleId}>{title}</h2>
        <Button look="quiet" icon={X} label="Close" onClick={closeSheet} />
      </div>
      <div class="sheet-body">{children}</div>
    </dialog>
  );
}
