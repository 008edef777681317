export type CheckName =
  "config" | "model" | "sandbox" | "server" | "profiles" | "store" | "orphans" | "worktrees" | "scheduler" | "vault";

/** A `problem` stops work or has lost track of some. A `warning` may be intended. */
export type Level = "ok" | "warning" | "problem" | "skipped";

export interface Observation {
  readonly level: Level;
  readonly message: string;
  readonly fix: string | null;
}

export interface Finding extends Observation {
  readonly check: CheckName;
}

/** Turns `resume` into a command line for this profile. */
export type Hint = (words: string) => string;

export const ok = (message: string): Observation => ({ level: "ok", message, fix: null });
export const warning = (message: string, fix: string): Observation => ({ level: "warning", message, fix });
export const problem = (message: string, fix: string): Observation => ({ level: "problem", message, fix });

const MOST_NAMED = 5;

export function some(names: readonly string[]): string {
  const more = names.length - MOST_NAMED;
  return `${names.slice(0, MOST_NAMED).join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}
