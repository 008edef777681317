import { constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Json } from "../../core/message.ts";
import * as z from "../../core/schema.ts";
import type { TaskToolContext } from "../../core/worker.ts";
import { Command } from "../../host/command.ts";
import { CallLog, type Line, LONGEST_CALL_MB } from "./call-log.ts";
import { SCRIPT_TOOLS } from "./protocol.ts";

const Call = z.object({ name: z.string(), input: z.record(z.string(), z.custom<Json>()) });
type Call = z.infer<typeof Call>;

/** Serves a script's calls until it ends or the runner lets go, and resolves with how many count toward the cap. */
export async function serveCalls(script: Command, callsFile: string, cap: number, context: TaskToolContext) {
  const { workspace, signal, released } = context;
  const log = new CallLog(callsFile);
  const replies = openReplies(script).on("drain", () => log.wake());
  const running = new Map<number, Promise<void>>();
  const failed = new AbortController();
  const until = AbortSignal.any([released, failed.signal]);
  let count = 0;
  let over = script.end !== undefined;

  /** The command that a `terminal` call runs as. */
  const commandOf = (index: number) => new Command(workspace, `${context.callKey}-${index}`);

  function serve(line: Line, index: number): void {
    const id = /^\{"id": ?(\d+)/.exec(line.text)?.[1];
    const reply = (result: string) => {
      // Once the runner lets go, a result may be "still running", and the next runner has the real one.
      if (id && !until.aborted && !signal.aborted) replies.write(`{"id":${id},"result":${result}}\n`);
    };
    const call =
      index < cap ? parseCall(line) : { error: `A script may make ${cap} tool calls, and this is one more.` };
    if ("error" in call) reply(JSON.stringify(call));
    // With nobody left to hear the reply, a command in flight is still collected, but nothing starts.
    else if (!(over || signal.aborted) || commandOf(index).owner) {
      context.progress();
      const served = context.callTool(index, call.name, call.input).then(reply, (error) => failed.abort(error));
      running.set(
        index,
        served.finally(() => running.delete(index)),
      );
    }
  }

  script
    .wait({ signal, until, progress: () => context.progress() })
    .catch((error) => failed.abort(error))
    .finally(() => {
      over = true;
      log.wake();
    });
  try {
    while (!until.aborted && !(over && count >= cap)) {
      const lines = replies.writableNeedDrain && !over ? undefined : log.read();
      if (!lines && over) break;
      for (const line of lines ?? []) serve(line, count++);
      await (lines ? nextTurn() : log.changed());
    }
    // The commands of a script end with it. One may be about to start, hence the loop.
    while (running.size > 0 && !until.aborted) {
      for (const index of running.keys()) commandOf(index).signal("SIGTERM");
      await Promise.race([Promise.all(running.values()), sleep(100)]);
    }
    failed.signal.throwIfAborted();
    return Math.min(count, cap);
  } finally {
    failed.abort();
    log.close();
    replies.destroy();
  }
}

function openReplies(script: Command): Socket {
  // Opened for reading too, so that neither this nor a write fails when the script has just ended.
  const fd = openSync(script.file("stdin"), constants.O_RDWR | constants.O_NONBLOCK);
  const replies = new Socket({ fd, readable: false }).on("error", () => {});
  // Ends the line that a dead runner may have left half written.
  replies.write("\n");
  return replies;
}

function parseCall({ text, cut }: Line): Call | { error: string } {
  if (cut)
    return { error: `A call's arguments may take ${LONGEST_CALL_MB} MB. Write the file from the script itself.` };
  let call: Call;
  try {
    call = Call.parse(JSON.parse(text));
  } catch {
    return { error: "That was no tool call. Use the functions of hermes_tools." };
  }
  if (!Object.hasOwn(SCRIPT_TOOLS, call.name)) {
    return { error: `A script cannot call ${call.name}, only ${Object.keys(SCRIPT_TOOLS).join(", ")}.` };
  }
  if (call.input.background) return { error: "A script cannot start a background command. Call terminal yourself." };
  return call;
}
