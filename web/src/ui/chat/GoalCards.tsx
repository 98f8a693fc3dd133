import { ArrowRight } from "lucide-preact";
import type { Workspace } from "../../state/workspace.ts";
import { focusNextPrompt } from "../shortcuts.ts";

export function GoalCards({ workspace }: { workspace: Workspace }) {
  const begin = (goal: string) => {
    workspace.chooseGoal(goal);
    workspace.askNext();
    focusNextPrompt();
  };
  return (
    <div class="goals">
      <h2>What should {workspace.name} learn?</h2>
      <p class="lede">
        Pick one, then rate a dozen or two replies. It is never told your goal: it has only your thumbs.
      </p>
      <ul>
        {workspace.curriculum.goals.map(({ id, title, advice }) => (
          <li key={id}>
            <button type="button" onClick={() => begin(id)}>
              <strong>{title}</strong>
              <span>{advice}</span>
              <ArrowRight aria-hidden="true" />
            </button>
          </li>
        ))}
      </ul>
    </div>
  );
}
