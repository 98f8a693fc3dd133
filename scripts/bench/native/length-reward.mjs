// A --reward-cmd that costs nothing: a reply's length in characters.

import { createInterface } from "node:readline";

for await (const line of createInterface(process.stdin)) {
  console.log(JSON.stringify({ reward: JSON.parse(line).reply.length }));
}
