import { BACKEND_NAMES, costText, deviceText, SOFTWARE_WARNING, tableOf } from "../../content/measurement.ts";
import type { Outcome, Results } from "../../state/measurement.ts";
import { ProblemCard } from "../controls.tsx";

export function Figures({ outcome, results }: { outcome: Outcome; results: Results }) {
  const name = BACKEND_NAMES[outcome.backend];
  if ("problem" in outcome) {
    return (
      <section class="figures">
        <h3>{name}</h3>
        <ProblemCard problem={outcome.problem} />
      </section>
    );
  }
  const { measured, weights } = outcome;
  const { head, rows } = tableOf(measured, results);
  return (
    <section class="figures">
      <h3>{name}</h3>
      <p class="hint">{deviceText(measured, weights)}</p>
      {measured.software && <p class="caution">{SOFTWARE_WARNING}</p>}
      <table aria-label={name}>
        <thead>
          <tr>
            {head.map((title) => (
              <th key={title} scope="col">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(([work, ...cells]) => (
            <tr key={work}>
              <th scope="row">{work}</th>
              {cells.map((cell, column) => (
                <td key={head[column + 1]}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <p class="hint">{costText(measured)}</p>
    </section>
  );
}
