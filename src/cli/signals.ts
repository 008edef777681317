import { EXIT } from "./exit-codes.ts";

const EXIT_CODES = { SIGINT: EXIT.stopped, SIGTERM: 143, SIGHUP: 129 } as const;

/** npm and npx pass on a Ctrl-C that the terminal has already sent us, so one key press can arrive twice. */
const ECHO_MS = 200;

export interface Interruption {
  readonly signal: keyof typeof EXIT_CODES;
  readonly exitCode: number;
}

/** Resolves at the first signal, for the command to wind down. A second one leaves at once, which the journal survives. */
export function trapSignals(): Promise<Interruption> {
  let firstAt: number | undefined;
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
      process.on(signal, () => {
        firstAt ??= Date.now();
        if (Date.now() - firstAt > ECHO_MS) process.exit(EXIT_CODES[signal]);
        resolve({ signal, exitCode: EXIT_CODES[signal] });
      });
    }
  });
}
