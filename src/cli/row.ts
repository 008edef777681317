import type { Command } from "./command.ts";

export interface Row {
  /** One word, or two for a subcommand: `cron list`. */
  readonly name: string;
  readonly summary: string;
  readonly load: () => Promise<{ command: Command }>;
}

export const row = (name: string, summary: string, load: Row["load"]): Row => ({ name, summary, load });

/** A titled part of `--help`, which is left out while it has no rows. */
export interface Group {
  readonly title: string;
  readonly rows: readonly Row[];
}
