import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { BACKENDS, type Backend, DEFAULT_MODEL } from "thumbwheel";
import { asMarkdown, BACKEND_NAMES, METHOD, WORK_NAMES } from "../../content/measurement.ts";
import { modelName, POCKET } from "../../content/models.ts";
import { addressedModel, addressedOptions } from "../../state/address.ts";
import {
  type Activity,
  type Adapter,
  activity,
  findAdapter,
  results,
  type Subject,
  startMeasuring,
  stopMeasuring,
  usualBackends,
} from "../../state/measurement.ts";
import type { Workspace } from "../../state/workspace.ts";
import { Button, Segmented } from "../controls.tsx";
import { progressText, shareDone } from "../progress.tsx";
import { Sheet } from "../sheets/Sheet.tsx";
import { sizeText, useDescription } from "../useDescription.ts";
import { CopyReport } from "./CopyReport.tsx";
import { Figures } from "./Figures.tsx";

/** With a model open, it starts at once. With none, the user first agrees to load one. */
export function MeasureSheet({ workspace }: { workspace: Workspace | null }) {
  const open = workspace?.trainer;
  const adapter = useSignal<Adapter | null>(null);
  const chosen = useSignal<readonly Backend[]>([]);
  const unopened = useSignal(DEFAULT_MODEL);
  // The address keeps the revision, which `trainer.model` drops.
  const subject: Subject = open
    ? { model: addressedModel() ?? open.model, weights: open.weights, open }
    : { model: unopened.value, weights: addressedOptions().weights ?? "published" };
  const kept = results.value;
  const shown = kept?.subject.model === subject.model && kept.subject.weights === subject.weights ? kept : null;

  useEffect(() => {
    let closed = false;
    void findAdapter().then((found) => {
      if (closed) return;
      adapter.value = found;
      chosen.value = usualBackends(found, open?.backend);
      if (open && !shown) void startMeasuring(subject, chosen.value);
    });
    return () => {
      closed = true;
      stopMeasuring();
    };
  }, [open]);

  const now = activity.value;
  const choose = (backend: Backend, wanted: boolean) =>
    (chosen.value = BACKENDS.filter((each) => (each === backend ? wanted : chosen.value.includes(each))));
  return (
    <Sheet title="Measure this device">
      <p class="hint">
        {METHOD} {workspace && `What ${workspace.name} has learnt stays as it is.`}
      </p>
      {!open && (
        <ModelChoice model={unopened.value} disabled={now !== null} onChange={(model) => (unopened.value = model)} />
      )}
      {adapter.value && (
        <fieldset class="field" disabled={now !== null}>
          <legend>Backends</legend>
          <div class="measure-backends">
            {BACKENDS.map((backend) => (
              <label class="check" key={backend}>
                <input
                  type="checkbox"
                  checked={chosen.value.includes(backend)}
                  onChange={(event) => choose(backend, event.currentTarget.checked)}
                />
                {BACKEND_NAMES[backend]}
              </label>
            ))}
          </div>
          <p class="hint">
            The WebGPU adapter is “{adapter.value.name}”
            {adapter.value.software && ", which is simulated in software and can take many minutes"}.
          </p>
        </fieldset>
      )}
      {shown?.outcomes.map((outcome) => (
        <Figures key={outcome.backend} outcome={outcome} results={shown} />
      ))}
      <div class="measure-actions" data-state={now ? "running" : shown ? "done" : "ready"}>
        {now && <Underway {...now} />}
        <Button
          look={now || shown ? "plain" : "primary"}
          disabled={chosen.value.length === 0}
          onClick={() => (now ? stopMeasuring() : startMeasuring(subject, chosen.value))}
        >
          {now ? "Stop" : shown ? "Measure again" : "Start"}
        </Button>
        {shown && !now && <CopyReport report={asMarkdown(shown, adapter.value)} />}
      </div>
      <p class="visually-hidden" role="status">
        {now ? `Measuring on the ${BACKEND_NAMES[now.backend]}.` : shown && "The figures are ready."}
      </p>
    </Sheet>
  );
}

interface ModelChoiceProps {
  model: string;
  disabled: boolean;
  onChange: (model: string) => void;
}

function ModelChoice({ model, disabled, onChange }: ModelChoiceProps) {
  const description = useDescription(DEFAULT_MODEL);
  const models = [DEFAULT_MODEL, POCKET];
  const hint = model === POCKET ? "A toy: its speed says little about a real model's." : `${sizeText(description)}.`;
  return (
    <div inert={disabled}>
      <Segmented
        legend="Model"
        hint={hint}
        values={models}
        labels={models.map(modelName)}
        value={model}
        onChange={onChange}
      />
    </div>
  );
}

function Underway({ backend, loading, timing }: Activity) {
  return (
    <div class="measure-progress">
      <p class="hint">
        {BACKEND_NAMES[backend]}: {timing ? WORK_NAMES[timing.name] : progressText(loading)}
      </p>
      <progress aria-label="Measuring" value={timing ? timing.done / timing.total : shareDone(loading)} />
    </div>
  );
}
