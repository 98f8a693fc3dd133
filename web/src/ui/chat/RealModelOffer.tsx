import { DEFAULT_MODEL } from "thumbwheel";
import { megabytes } from "../../content/format.ts";
import { modelName } from "../../content/models.ts";
import { arrival, openModel } from "../../state/models.ts";
import { Button } from "../controls.tsx";
import { useDescription } from "../useDescription.ts";

export function RealModelOffer({ children }: { children: string }) {
  const description = useDescription(DEFAULT_MODEL);
  const name = modelName(DEFAULT_MODEL);
  const coming = arrival.value;
  const underWay = coming !== null && !coming.trainer && !coming.problem;
  const size = description ? ` (${megabytes(description.bytes)})` : "";
  return (
    <div class="offer">
      <p>{children}</p>
      <Button disabled={underWay} onClick={() => openModel(DEFAULT_MODEL)}>
        {description?.cached || coming?.trainer ? `Open ${name}` : `Get ${name}${size}`}
      </Button>
    </div>
  );
}
