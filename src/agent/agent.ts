import { hasCode } from "../core/errors.ts";
import { imagesIn, readImages } from "../core/images.ts";
import { deliverMail, hasMail } from "../core/mail.ts";
import type { Model } from "../core/model.ts";
import type { Mask } from "../core/secrets.ts";
import type { Ending, TaskSpec } from "../core/task.ts";
import type { Tool } from "../core/tool.ts";
import { type TaskContext, type TaskToolContext, WAITING, type Waiting, type Worker } from "../core/worker.ts";
import { runOpenCalls } from "./calls.ts";
import { isNearlyFull, makeRoom, promptTokensOf } from "./compaction.ts";
import { decide, isWrappingUp, nudge } from "./decide.ts";
import { mendCalls } from "./mend.ts";
import { request } from "./metered.ts";
import type { Prompt } from "./prompt.ts";

type Tools = readonly Tool<TaskToolContext>[];

export interface AgentOptions {
  modelFor(spec: TaskSpec): Model;
  /** The same array for the same tools, so that its bytes are serialised once. */
  toolsFor(spec: TaskSpec, signal: AbortSignal): Tools | Promise<Tools>;
  systemPromptFor(task: TaskContext): string;
  /** For an agent that ends by calling a tool, and so needs no closing reply. Asked between steps. */
  isDone?(task: TaskContext): boolean;
  readonly mask: Mask;
}

/** The built-in worker. It keeps nothing in memory that the journal lacks, so any step may be its first. */
export const createAgent = (options: AgentOptions): Worker => ({ run: (task) => runAgent(task, options) });

async function runAgent(task: TaskContext, options: AgentOptions): Promise<Ending | Waiting> {
  const { state } = task;
  const tools = await options.toolsFor(state.spec, task.signal);
  const urls = imagesIn(state.conversation.messages);
  const images = urls.length > 0 ? await readImages(task.records, urls) : undefined;
  let system: string | undefined;

  for (;;) {
    if ((await runOpenCalls(task, tools, options.mask)) === WAITING) return WAITING;
    task.signal.throwIfAborted();

    if (options.isDone?.(task)) return { reason: "completed" };
    const next = decide(state);
    if (next.type === "end") return next.ending;
    if (next.type === "nudge") await task.record(nudge(next.about));
    while (hasMail(state) && !isWrappingUp(state)) await deliverMail(task);

    system ??= options.mask(options.systemPromptFor(task));
    await ask(task, { model: options.modelFor(state.spec), system, tools, images });
  }
}

/** Journals one reply, making room for it first if the window is filling up. */
async function ask(task: TaskContext, prompt: Prompt): Promise<void> {
  const { state } = task;
  const { model, system, tools, images } = prompt;
  const textOnly = isWrappingUp(state);
  while (isNearlyFull(state, prompt) && (await makeRoom(task, prompt, "soon")));

  for (;;) {
    try {
      const { messages } = state.conversation;
      const body = { system, tools, textOnly, messages, images, onProgress: (text: string) => task.progress(text) };
      const { message, charge, cutOff } = await request(task, model, body, promptTokensOf(state, prompt));
      const mended = textOnly ? { ...message, calls: [] } : mendCalls(message, state.callIds);
      return await task.record({ type: "model.replied", message: mended, charge, cutOff: cutOff || undefined });
    } catch (error) {
      if (!hasCode(error, "context_overflow") || !(await makeRoom(task, prompt, "now"))) throw error;
    }
  }
}
