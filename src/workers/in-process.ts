import { DeputeError } from "../core/errors.ts";
import type { TaskEvent } from "../core/events.ts";
import { readImages, wholeUrl } from "../core/images.ts";
import type { Charge } from "../core/model.ts";
import { type Mask, MaskedStream } from "../core/secrets.ts";
import type { Worker } from "../core/worker.ts";
import type { WorkerAnswer, WorkerCall, WorkerDefinition } from "./define.ts";
import { answered, openTurn, withRecap } from "./turn.ts";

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
