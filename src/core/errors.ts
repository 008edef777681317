export type ErrorCode =
  /** A bad argument, brief or id, or an input past a limit. Nothing was started. */
  | "invalid_input"
  | "invalid_config"
  | "unknown_task"
  | "no_sandbox"
  /** The request clashes with what is already stored, such as a key reused for other work. */
  | "conflict"
  | "model_failed"
  | "context_overflow"
  | "budget_spent"
  /** Another runner holds the task now. Whoever gets this must drop the task and touch nothing. */
  | "lease_lost"
  | "store_failed"
  /** The task is left as it was, and goes on once there is room. */
  | "disk_full"
  | "host_failed"
  | "closed";

/** An error that a user can act on: the message names the cause and the next step. */
export class DeputeError extends Error {
  override readonly name = "DeputeError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export const invalidInput = (message: string) => new DeputeError("invalid_input", message);

/** Matches our own codes and Node's (`ENOENT`). */
export const hasCode = (error: unknown, ...codes: (ErrorCode | `E${string}`)[]): boolean =>
  error instanceof Error && "code" in error && codes.some((code) => code === error.code);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
