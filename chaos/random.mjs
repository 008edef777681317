import { createHash } from "node:crypto";

/** The same seed gives the same draws. */
export function randomFrom(seed) {
  let draws = 0;
  const below = (limit) => createHash("sha256").update(`${seed} ${draws++}`).digest().readUInt32BE() % limit;
  /** Takes `{ name: weight }`. */
  function pick(weights) {
    const names = Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name));
    return names[below(names.length)];
  }
  return { below, pick };
}
