import { DeputeError } from "../core/errors.ts";
import type { Json } from "../core/message.ts";
import type { Turn } from "./turn.ts";

export interface WorkerTurn extends Turn {
  /** The same for a brief, its corrections and its follow-ups. */
  readonly sessionId: string;
  readonly cwd: string;
  /** Aborts when the task is stopped, or depute is closed. */
  readonly signal: AbortSignal;
  /** Says that the work is advancing, with any new text of the answer. */
  progress(text?: string): void;
}

/** A tool call that the worker made. It is journaled as evidence. */
export interface WorkerCall {
  readonly name: string;
  readonly input: Readonly<Record<string, Json>>;
  readonly output: Json;
}

export interface WorkerAnswer {
  readonly text: string;
  readonly calls?: readonly WorkerCall[];
  /** Of this turn alone. What is left out stays unknown. */
  readonly cost?: {
    readonly model?: string;
    readonly usd?: number;
    readonly promptTokens?: number;
    readonly completionTokens?: number;
  };
}

export interface WorkerDefinition {
  readonly name: string;
  /** A throw fails the task. After a crash, it is called again with the same `key`. */
  run(turn: WorkerTurn): Promise<string | WorkerAnswer> | string | WorkerAnswer;
}

/** Makes a function a worker, for `openDepute({ workers })`. It runs in your process, outside the sandbox. */
export function defineWorker(definition: WorkerDefinition): WorkerDefinition {
  if (definition.name?.trim() && typeof definition.run === "function") return definition;
  throw new DeputeError("invalid_input", "A worker needs a `name` and a `run` function.");
}
