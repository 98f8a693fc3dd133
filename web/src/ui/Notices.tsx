import { Info, TriangleAlert, X } from "lucide-preact";
import { modelName } from "../content/models.ts";
import { type Arrival, arrival, cancelArrival, openModel, workspace } from "../state/models.ts";
import { dismiss, type Notice, notices } from "../state/notices.ts";
import { Button } from "./controls.tsx";
import { ProgressBar, progressText } from "./progress.tsx";

export function Notices() {
  const download = workspace.value && arrival.value;
  return (
    <div class="notices">
      {download && <Download arrival={download} />}
      {notices.value.map((notice) => (
        <Banner key={notice.title} notice={notice} onDismiss={() => dismiss(notice.title)} />
      ))}
    </div>
  );
}

function Banner({ notice, onDismiss }: { notice: Notice; onDismiss: () => void }) {
  const { tone, title, detail, action } = notice;
  const Icon = tone === "warning" ? TriangleAlert : Info;
  const act = () => {
    dismiss(title);
    action?.run();
  };
  return (
    <div class={`banner ${tone}`}>
      <Icon aria-hidden="true" />
      <p role="alert">
        <strong>{title}.</strong> {detail}
      </p>
      {action && <Button onClick={act}>{action.label}</Button>}
      <Button look="quiet" icon={X} label="Dismiss" onClick={onDismiss} />
    </div>
  );
}

function Download({ arrival: { model, progress, problem, trainer } }: { arrival: Arrival }) {
  const name = modelName(model);
  const open = () => openModel(model);
  if (problem) {
    const action = { label: "Try again", run: open };
    const detail = `${problem.detail} ${problem.advice ?? ""}`;
    return <Banner notice={{ tone: "warning", title: problem.title, detail, action }} onDismiss={cancelArrival} />;
  }
  if (trainer) {
    const action = { label: `Switch to ${name}`, run: open };
    const detail = "Your reactions so far carry over to its reward head, not to its weights.";
    return <Banner notice={{ tone: "info", title: `${name} is ready`, detail, action }} onDismiss={cancelArrival} />;
  }
  return (
    <div class="banner info download">
      <p>
        <strong>Opening {name}.</strong> {progressText(progress)}
      </p>
      <ProgressBar name={name} progress={progress} />
      <Button look="quiet" onClick={cancelArrival}>
        Cancel
      </Button>
    </div>
  );
}
