import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { excerpt } from "../core/conversation.ts";
import { messageOf } from "../core/errors.ts";
import type { TaskEvent } from "../core/events.ts";
import type { Json } from "../core/message.ts";
import type { Mask } from "../core/secrets.ts";
import type { OpenCall } from "../core/state.ts";
import type { Tool } from "../core/tool.ts";
import { type TaskContext, type TaskToolContext, WAITING, type Waiting } from "../core/worker.ts";

type AnyTool = Tool<TaskToolContext>;
type Finished = Extract<TaskEvent, { type: "tool.finished" }>;

/** Toolsets whose effects lie elsewhere, and so call for no snapshot. */
const OUTSIDE_THE_FOLDER = new Set(["delegation", "memory", "clarify", "messaging", "cronjob"]);
const MAX_RESULT_CHARS = 100_000;
const PREVIEW_CHARS = 1500;
const UNKNOWN_OUTCOME =
  "The runner stopped while this call was in flight, so its outcome is unknown. Check whether it took effect before you repeat it.";
const LOST_WITH_ITS_HOST =
  "The machine was lost while this call was in flight, so its outcome is unknown. Your files are as they were before it, in a new folder. Check whether it took effect elsewhere before you repeat it.";

/** Runs the last reply's calls in order, neighbouring reads together, and journals each result. */
export async function runOpenCalls(
  task: TaskContext,
  tools: readonly AnyTool[],
  mask: Mask,
): Promise<Waiting | undefined> {
  const queue = [...task.state.openCalls.values()].map((open) => ({
    open,
    tool: tools.find(({ name }) => name === open.call.name),
  }));
  let waitingOn: string | undefined;

  for (let next = queue[0]; next; next = queue[0]) {
    const { open, tool } = next;
    // Several delegations in one reply start together; any other call waits its turn behind them.
    if (waitingOn && waitingOn !== open.call.name) break;
    // A stopped task starts nothing new, but still ends and collects a command in flight.
    if (task.signal.aborted && !(open.started && tool?.afterCrash === "adopt")) break;

    const firstEffect = queue.findIndex((entry) => !entry.tool?.readOnly);
    const batch = queue.splice(0, firstEffect < 0 ? queue.length : Math.max(1, firstEffect));
    const results = await Promise.all(batch.map((entry) => runCall({ task, tools, mask }, entry.open)));
    const finished = results.filter((result) => result !== WAITING);
    if (finished.length > 0) await task.record(...finished);
    if (finished.length < results.length) waitingOn = open.call.name;
  }
  return waitingOn ? WAITING : undefined;
}

interface Caller {
  readonly task: TaskContext;
  readonly tools: readonly AnyTool[];
  readonly mask: Mask;
  /** The call of the script that is calling, if one is. */
  readonly script?: string;
}

async function runCall(caller: Caller, open: OpenCall): Promise<Finished | Waiting> {
  const { task, mask, script } = caller;
  const { call, place, started } = open;
  const tool = caller.tools.find(({ name }) => name === call.name);
  const callKey = `${task.id}-${place}`;
  const seen: { read?: Record<string, string>; wrote?: Record<string, string> } = {};
  const finish = (result: unknown): Finished => {
    const whole = mask(JSON.stringify(result) ?? "null");
    const output = script ? whole : fit(whole, task.workspace.scratch, callKey);
    return {
      type: "tool.finished",
      callId: call.id,
      name: call.name,
      output,
      script,
      read: seen.read,
      wrote: seen.wrote,
    };
  };

  if (call.fault) return finish({ error: call.fault });
  if (!tool)
    return finish({ error: `You have no tool named ${call.name}. Yours: ${task.state.spec.tools.join(", ")}.` });
  if (open.lost && tool.afterCrash !== "rerun") return finish({ error: LOST_WITH_ITS_HOST });
  if (started && tool.afterCrash === "report") return finish({ error: UNKNOWN_OUTCOME });
  if (!started && !isPlainRead(tool)) {
    if (!tool.readOnly && !OUTSIDE_THE_FOLDER.has(tool.toolset)) await task.beforeEffect();
    await task.record({ type: "tool.started", callId: call.id });
  }

  try {
    const result = await tool.call(JSON.parse(call.arguments), {
      task,
      callKey,
      mask,
      callId: call.id,
      taskId: task.id,
      workspace: task.workspace,
      files: task.state.files,
      signal: task.stopped,
      released: task.released,
      callTool: (index, name, input) => callFromScript(caller, open, index, name, input),
      progress: () => task.progress(),
      sawFile(path, version, access) {
        seen[access] = Object.assign(seen[access] ?? {}, { [path]: version });
      },
    });
    return result === WAITING ? WAITING : finish(result);
  } catch (error) {
    return finish({ error: messageOf(error) });
  }
}

const isPlainRead = (tool: AnyTool | undefined) => !tool || (tool.readOnly && tool.afterCrash === "rerun");

async function callFromScript(
  caller: Caller,
  outer: OpenCall,
  index: number,
  name: string,
  input: Json,
): Promise<string> {
  const { task, tools, mask } = caller;
  const script = outer.call.id;
  const call = { id: `${script}#${index}`, name, arguments: JSON.stringify(input) };
  const earlier = task.state.scriptCalls.get(call.id);
  if (earlier?.output !== undefined) return earlier.output;

  const called: TaskEvent[] = earlier
    ? []
    : [{ type: "script.called", script, call: { ...call, arguments: mask(call.arguments) } }];
  // A read has no effect to announce, so it shares one commit with its result.
  if (!isPlainRead(tools.find((tool) => tool.name === name))) await task.record(...called.splice(0));
  const open = { call, place: `${outer.place}-${index}`, started: earlier?.started ?? false };
  const result = await runCall({ ...caller, script }, open);
  if (result === WAITING) throw new Error("A script cannot wait for children.");
  await task.record(...called, result);
  return result.output;
}

/** A result too long for a conversation goes to a file that the agent can search. */
function fit(output: string, scratch: string, callKey: string): string {
  if (output.length <= MAX_RESULT_CHARS) return output;
  const path = join(scratch, `result-${callKey}-${Date.now()}.json`);
  mkdirSync(scratch, { recursive: true });
  // `wx` follows no link that the agent may have left under this name.
  writeFileSync(path, output, { flag: "wx" });
  return JSON.stringify({ truncated: true, preview: excerpt(output, PREVIEW_CHARS), full_output_path: path });
}
