import { useEffect, useRef } from "preact/hooks";
import { percent } from "../../content/format.ts";
import { modelName, POCKET } from "../../content/models.ts";
import type { Problem } from "../../content/problems.ts";
import { setAddress } from "../../state/address.ts";
import { type Arrival, cancelArrival, chooseWeights, openModel } from "../../state/models.ts";
import { Button, ProblemCard } from "../controls.tsx";
import { ProgressBar, progressText, shareDone } from "../progress.tsx";
import { Wheel } from "../Wheel.tsx";

const GPU_FAULTS: readonly Problem["code"][] = ["no_gpu", "device_failed", "device_lost", "out_of_memory"];

export function Opening({ arrival: { model, weights, progress, problem } }: { arrival: Arrival }) {
  const name = modelName(model);
  const heading = useRef<HTMLHeadingElement>(null);
  // The button that led here is gone.
  useEffect(() => heading.current?.focus(), [problem]);
  return (
    <div class="opening">
      <Wheel ridges={72} lit={shareDone(progress)}>
        {problem ? "!" : percent(shareDone(progress))}
      </Wheel>
      <h1 ref={heading} tabIndex={-1}>
        {problem ? `${name} did not open` : `Opening ${name}`}
      </h1>
      {problem ? (
        <Failure model={model} weights={weights} problem={problem} />
      ) : (
        <>
          <p class="lede">{progressText(progress)}</p>
          <div class="visually-hidden">
            <ProgressBar name={name} progress={progress} />
          </div>
          <div class="row">
            {model !== POCKET && <Button onClick={() => openModel(POCKET)}>Teach the pocket model meanwhile</Button>}
            <Button look="quiet" onClick={cancelArrival}>
              Cancel
            </Button>
          </div>
          {model !== POCKET && (
            <p class="hint">Pocket is a toy that starts at once. This download goes on behind it.</p>
          )}
        </>
      )}
    </div>
  );
}

function Failure({ model, weights, problem }: Arrival & { problem: Problem }) {
  const blamesGpu = GPU_FAULTS.includes(problem.code);
  const retry = () => {
    if (blamesGpu) setAddress("backend", "cpu");
    return openModel(model);
  };
  return (
    <>
      <ProblemCard problem={problem} />
      <div class="row">
        <Button look="primary" onClick={retry}>
          {blamesGpu ? "Use the CPU" : "Try again"}
        </Button>
        {problem.code === "out_of_memory" && weights !== "int8" && model !== POCKET && (
          <Button onClick={() => chooseWeights("int8")}>Use 8-bit weights</Button>
        )}
        {model !== POCKET && <Button onClick={() => openModel(POCKET)}>Try the pocket model</Button>}
        <Button look="quiet" onClick={cancelArrival}>
          Back to the start
        </Button>
      </div>
    </>
  );
}
