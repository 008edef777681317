export class UsageError extends Error {}

/** The names in a comma-separated `choice`, or all that are `known` when there is none. */
export function pick(kind, known, choice) {
  const names = choice?.split(",").map((name) => name.trim()) ?? known;
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new UsageError(`No ${kind} is named "${unknown}". Choose from ${known.join(", ")}.`);
  return [...new Set(names)];
}
