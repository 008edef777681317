import type { Json } from "./message.ts";
import type { Mask } from "./secrets.ts";
import type { Workspace } from "./workspace.ts";

/** A tool as the model sees it. */
export interface ToolSpec {
  readonly name: string;
  readonly description: string;
  /** A JSON Schema. */
  readonly parameters: Readonly<Record<string, unknown>>;
}

/** What a task's journal knows of files, so that a tool can tell the agent's own changes from someone else's. */
export interface FileHistory {
  /** When the task began, in epoch milliseconds. */
  readonly since: number;
  /** The version last read or written, by real path. */
  readonly versions: ReadonlyMap<string, string>;
  /** When the agent's own `adopt` calls ran, oldest first. `to` is Infinity while one is running. */
  readonly commands: readonly { readonly from: number; readonly to: number; readonly arguments?: string }[];
}

export interface ToolContext {
  readonly taskId: string;
  /** Names this call: unique, the same after a crash, and safe in a file name. */
  readonly callKey: string;
  /** The task is being stopped: end the work and return what there is. May be aborted from the start. */
  readonly signal: AbortSignal;
  /** The runner is letting go of the task: return at once, and leave running what the next runner can adopt. */
  readonly released: AbortSignal;
  readonly workspace: Workspace;
  readonly files: FileHistory;
  /** Every result is masked anyway. Call this before cutting text, or half a key could get through. */
  readonly mask: Mask;
  /** Journals, with the result, the version of a file that this call read or wrote. */
  sawFile(path: string, version: string, access: "read" | "wrote"): void;
  /** Says that a long call is advancing. */
  progress(): void;
}

export interface Tool<Context = ToolContext> extends ToolSpec {
  readonly toolset: string;
  /**
   * What happens to a call that a crash left without a result. `rerun`: it is simply run again. `adopt`: it is run
   * again and finds its first run by `callKey`. `report`: the model is told that the outcome is unknown.
   */
  readonly afterCrash: "rerun" | "adopt" | "report";
  /** It changes nothing, so it may run beside other reads. */
  readonly readOnly: boolean;
  /** Validates, then runs. The model gets the result as JSON text, or `{ error }` with the message of a throw. */
  call(input: Json, context: Context): Promise<unknown>;
}
