import { setTimeout as sleep } from "node:timers/promises";
import { DeputeError } from "../core/errors.ts";
import type { Model, ModelReply, ModelRequest } from "../core/model.ts";
import type { Budget } from "../core/task.ts";
import type { TaskContext } from "../core/worker.ts";

/** The prompt's size is an estimate, and it is better to stop early than to overspend. */
const MARGIN = 1.2;
const SHORTEST_REPLY = 32;
/** The most that every hosted model accepts. */
const LONGEST_REPLY = 8192;

type Request = Omit<ModelRequest, "signal" | "onRetry" | "maxTokens">;

/** Sends a request for a task: journals its retries, and first reserves its worst case from the tree's budget. */
export function request(
  task: TaskContext,
  model: Model,
  { system, messages, images, tools, textOnly, onProgress }: Request,
  promptTokens: number,
): Promise<ModelReply> {
  const { budget } = task.state.spec;
  const send = (maxTokens?: number) =>
    model.reply({
      system,
      messages,
      images,
      tools,
      textOnly,
      onProgress,
      maxTokens,
      signal: task.signal,
      // A failed write lets go of the task, which aborts this request.
      onRetry: (cause, waitMs) => void task.record({ type: "model.retried", cause, waitMs }).catch(() => {}),
    });
  return budget ? reserve(task, model, budget, Math.ceil(promptTokens * MARGIN)).then(send) : send();
}

/** Resolves with the longest reply that the budget allows. */
async function reserve(task: TaskContext, model: Model, budget: Budget, promptTokens: number): Promise<number> {
  const longest = Math.max(SHORTEST_REPLY, model.maxTokens ?? Math.min(LONGEST_REPLY, model.contextLength >> 2));
  const amountFor = async (completionTokens: number) => ({
    tokens: promptTokens + completionTokens,
    usd: budget.usd ? await priceOrRefuse(model, promptTokens, completionTokens) : 0,
  });
  const bid = { budget, least: await amountFor(SHORTEST_REPLY), most: await amountFor(longest) };

  for (let pause = 5; ; pause = Math.min(2 * pause, 200)) {
    const grant = await task.reserve(bid);
    if (typeof grant === "number") return SHORTEST_REPLY + Math.floor(grant * (longest - SHORTEST_REPLY));
    if (grant === "spent") {
      const limits = [budget.tokens && `${budget.tokens} tokens`, budget.usd && `$${budget.usd}`].filter(Boolean);
      const problem = `The budget of ${limits.join(" and ")} cannot cover another request of about ${promptTokens} tokens.`;
      throw new DeputeError("budget_spent", `${problem} Resuming the top task grants it afresh.`);
    }
    // Waiting for a sibling is not this task's silence.
    task.progress();
    await sleep(pause, undefined, { signal: task.signal });
  }
}

export async function priceOrRefuse(model: Model, promptTokens: number, completionTokens: number): Promise<number> {
  const usd = await model.priceOf({ promptTokens, completionTokens });
  if (usd !== null) return usd;
  const next = "Set its `price` in config.yaml, or use a budget of tokens.";
  throw new DeputeError(
    "invalid_input",
    `A dollar budget cannot hold, since ${model.name} has no known price. ${next}`,
  );
}
