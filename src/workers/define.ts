import { DeputeError } from "../core/errors.ts";
import type { TaskEvent } from "../core/events.ts";
import { readImages, wholeUrl } from "../core/images.ts";
import type { Json } from "../core/message.ts";
import type { Charge } from "../core/model.ts";
import { type Mask, MaskedStream } from "../core/secrets.ts";
import type { Worker } from "../core/worker.ts";
import { answered, openTurn, type Turn, withRecap } from "./turn.ts";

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

function callEvents(calls: readonly WorkerCall[], key: string, mask: Mask): TaskEvent[] {
  return calls.flatMap(({ name, input, output }, index): TaskEvent[] => {
    const id = `${key}-${index}`;
    const call = { id, name, arguments: mask(JSON.stringify(input ?? {})) };
    const text = typeof output === "string" ? output : JSON.stringify(output ?? null);
    return [
      { type: "model.replied", message: { role: "assistant", text: "", calls: [call] } },
      { type: "tool.finished", callId: id, name, output: mask(text) },
    ];
  });
}

function chargeOf(
  name: string,
  { model = name, usd, promptTokens, completionTokens }: WorkerAnswer["cost"] = {},
): Charge {
  const isMetered = promptTokens !== undefined && completionTokens !== undefined;
  return { model, provider: "worker", usage: isMetered ? { promptTokens, completionTokens } : null, usd: usd ?? null };
}

export function createDefinedWorker(definition: WorkerDefinition, mask: Mask): Worker {
  const { name } = definition;
  return {
    async run(task) {
      const { state, sessionId, signal, workspace } = task;
      const turn = openTurn(task);
      if (!turn) return { reason: "completed" };
      if (state.stop) return state.stop;
      await task.beforeEffect();
      const said = new MaskedStream(mask);
      const progress = (text = "") => task.progress(said.push(text));
      const stored = await readImages(task.records, turn.images);
      const images = turn.images.map((url) => wholeUrl(url, stored));
      const text = turn.isFirst ? withRecap(state, turn) : turn.text;
      const given = await definition.run({ ...turn, text, images, sessionId, cwd: workspace.cwd, signal, progress });
      task.progress(said.end());
      const answer = typeof given === "string" ? { text: given } : given;
      if (typeof answer?.text !== "string") {
        throw new DeputeError("invalid_input", `The worker ${name} gave no answer. Return a string, or { text }.`);
      }
      await task.record(
        ...callEvents(answer.calls ?? [], turn.key, mask),
        ...answered(state, mask(answer.text), [chargeOf(name, answer.cost)]),
      );
      return state.stop ?? { reason: "completed" };
    },
  };
}
