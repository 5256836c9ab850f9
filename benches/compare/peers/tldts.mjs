// tldts, by the protocol in ../lookups.py.
import { readFileSync } from "node:fs";
import { getDomain } from "tldts";

const [RUN, PASSES] = [64, 4];
const options = { allowPrivateDomains: true };
const values = readFileSync(process.argv[2], "utf8").trimEnd().split("\n");
const answers = new Array(values.length);
for (let pass = 0; pass < PASSES; pass++) {
  const times = [];
  for (let first = 0; first < values.length; first += RUN) {
    const start = process.hrtime.bigint();
    for (let at = first; at < first + RUN; at++) answers[at] = getDomain(values[at], options);
    times.push(process.hrtime.bigint() - start);
  }
  console.log(times.join(" "));
}
console.log(answers.join("\n"));
