import { useSignal } from "@preact/signals";
import { ArrowUp, Columns2, SkipForward, Square, SquarePen } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { preferences, setPreferences } from "../../state/preferences.ts";
import type { Workspace } from "../../state/workspace.ts";
import { Button } from "../controls.tsx";
import { COMPOSER_ID, focusNextPrompt, NEXT_PROMPT_ID } from "../shortcuts.ts";

/** Safari sends the Enter that ends a composition after `compositionend`, marked only by this key code. */
const IME_KEY_CODE = 229;

export function Dock({ workspace }: { workspace: Workspace }) {
  const { twoReplies } = preferences.value;
  const askNext = () => {
    workspace.askNext();
    // If the key was pressed in an earlier exchange, the next rating must not land there.
    focusNextPrompt();
  };
  return (
    <div class="dock column">
      <div class="suggestion">
        <Button id={NEXT_PROMPT_ID} look="primary" icon={SkipForward} shortcut="n" showShortcut onClick={askNext}>
          Next prompt
        </Button>
        <p class="truncate">{workspace.nextPrompt}</p>
      </div>
      <Composer workspace={workspace} />
      <div class="dock-tools">
        <label class="goal-picker">
          <span class="wide-only">Teaching</span>
          <select value={workspace.goal.value.id} onChange={(event) => workspace.chooseGoal(event.currentTarget.value)}>
            {workspace.curriculum.goals.map(({ id, title }) => (
              <option key={id} value={id}>
                {title}
              </option>
            ))}
          </select>
        </label>
        <Button
          look="quiet"
          icon={Columns2}
          shortcut="t"
          pressed={twoReplies}
          onClick={() => setPreferences({ twoReplies: !twoReplies })}
        >
          Two replies
        </Button>
        <Button look="quiet" icon={SquarePen} shortcut="c" onClick={() => workspace.conversation.startNewChat()}>
          <span class="wide-only">New chat</span>
        </Button>
      </div>
    </div>
  );
}

function Composer({ workspace: { conversation, isPocket } }: { workspace: Workspace }) {
  const draft = useSignal("");
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    // On a touch screen the focus would raise the keyboard over half of the page.
    if (matchMedia("(pointer: fine)").matches) box.current?.focus();
  }, []);

  const send = () => {
    const prompt = draft.value.trim();
    if (!prompt) return;
    conversation.send(prompt, "follows");
    draft.value = "";
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === IME_KEY_CODE) return;
    event.preventDefault();
    send();
  };
  const busy = conversation.busy.value;
  return (
    <div class="composer">
      <textarea
        id={COMPOSER_ID}
        ref={box}
        rows={1}
        aria-label="Message"
        enterkeyhint="send"
        placeholder={isPocket ? "Or ask the help desk yourself" : "Or ask anything"}
        value={draft.value}
        onInput={(event) => (draft.value = event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <Button
        look={busy || draft.value.trim() ? "primary" : "quiet"}
        icon={busy ? Square : ArrowUp}
        label={busy ? "Stop" : "Send"}
        onClick={busy ? () => conversation.stop() : send}
      />
    </div>
  );
}
