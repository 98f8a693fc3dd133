/** Contestants take turns, so that a drift in the machine's speed falls on them all alike. */

export type Readings = Record<string, number>;
export type Turn = (round: number) => Readings | Promise<Readings>;
/** One contestant's readings of one kind, a value a round. */
export type Results = (contestant: string, reading: string) => number[];

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

export function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export function largestBy<Item>(items: Item[], size: (item: Item) => number): Item {
  return items.reduce((best, item) => (size(item) > size(best) ? item : best));
}

/** Every other round goes backwards, so that nobody always follows the same neighbour. */
export async function alternate(runs: number, turns: [string, Turn][]): Promise<Results> {
  const taken = new Map<string, Readings[]>(turns.map(([name]) => [name, []]));
  for (let round = 0; round < runs; round++) {
    for (const [name, turn] of round % 2 ? turns.toReversed() : turns) {
      const readings = await turn(round);
      taken.get(name)?.push(readings);
      const shown = Object.entries(readings).map(([reading, value]) => `${reading} ${Number(value.toPrecision(3))}`);
      console.error(`${round + 1}/${runs} ${name}: ${shown.join(", ")}`);
    }
  }
  return (contestant, reading) => {
    const values = taken.get(contestant)?.map((readings) => readings[reading] ?? Number.NaN);
    if (!values?.every(Number.isFinite)) throw new Error(`${contestant} has no reading of ${reading}.`);
    return values;
  };
}
