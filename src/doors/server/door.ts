import type { Depute } from "../../library/api.ts";

/** What each of the server's doors is given. */
export interface Door {
  readonly depute: Depute;
  /** Where its tasks work. */
  readonly cwd: string;
  /** `false` under `--no-sandbox`. */
  readonly sandbox: false | undefined;
  /** Aborts when the server is about to close, so that streams can say so and end. */
  readonly closing: AbortSignal;
  /** Writes one line of the server's log. Known keys are masked. */
  log(level: "info" | "warn" | "error", message: string, fields?: Readonly<Record<string, unknown>>): void;
}

/** Hono's type of a request that has shown a valid key. */
export interface Authenticated {
  Variables: {
    /** The name of that key. */
    caller: string;
  };
}
