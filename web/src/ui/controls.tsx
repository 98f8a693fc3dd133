import type { LucideIcon } from "lucide-preact";
import type { ButtonHTMLAttributes, ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import type { Problem } from "../content/problems.ts";
import { preferences } from "../state/preferences.ts";

interface ButtonProps extends Pick<ButtonHTMLAttributes<HTMLButtonElement>, "onClick" | "disabled" | "id"> {
  look?: "primary" | "plain" | "quiet" | "danger";
  class?: string;
  type?: "button" | "submit";
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
  pressed?: boolean;
  /** The key that presses it. See shortcuts.ts. */
  shortcut?: string;
  showShortcut?: boolean;
  children?: ComponentChildren;
}

export function Button(props: ButtonProps) {
  const { look = "plain", icon: Icon, label, pressed, shortcut, showShortcut, children, ...native } = props;
  const key = preferences.value.singleKeys ? shortcut?.toUpperCase() : undefined;
  return (
    <button
      type="button"
      {...native}
      class={`button ${look} ${children ? "" : "icon-only"} ${props.class ?? ""}`}
      title={label && key ? `${label} (${key})` : label}
      aria-label={label}
      aria-pressed={pressed}
      aria-keyshortcuts={key}
      data-key={shortcut}
    >
      {Icon && <Icon aria-hidden="true" />}
      {children}
      {showShortcut && key && <span class="key" aria-hidden="true" data-cap={key} />}
    </button>
  );
}

interface SegmentedProps<Value> {
  legend: string;
  hint?: string;
  values: readonly Value[];
  labels: readonly string[];
  value: Value;
  onChange: (value: Value) => void;
}

export function Segmented<Value>({ legend, hint, values, labels, value, onChange }: SegmentedProps<Value>) {
  const name = useId();
  return (
    <fieldset class="field">
      <legend>{legend}</legend>
      <div class="segmented">
        {values.map((each, index) => (
          <label key={labels[index]}>
            <input type="radio" name={name} checked={each === value} onChange={() => onChange(each)} />
            {labels[index]}
          </label>
        ))}
      </div>
      {hint && <p class="hint">{hint}</p>}
    </fieldset>
  );
}

export function ProblemCard({ problem, children }: { problem: Problem; children?: ComponentChildren }) {
  return (
    <div class="problem">
      <div role="alert">
        <strong>{problem.title}</strong>
        <p>
          {problem.detail} {problem.advice}
        </p>
      </div>
      {children && <div class="row">{children}</div>}
    </div>
  );
}
