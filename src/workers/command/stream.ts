import { excerpt } from "../../core/conversation.ts";
import type { TaskEvent } from "../../core/events.ts";
import type { Charge } from "../../core/model.ts";
import type { Mask } from "../../core/secrets.ts";
import type { Transcript, TranscriptCall } from "../../core/transcript.ts";
import { createLineReader } from "../../verify/transcripts/index.ts";
import { chargesFor, type Spend } from "../spend.ts";

const OUTPUT_CHARS = 100_000;

/** The first event of Claude Code's stream-json, or of `codex exec --json`. */
const OPENING = /^\{.*"type":\s*"(?:system|thread\.started)"/;
const OPENS_WITHIN = 8 * 2 ** 20;
const SESSION = /"(?:session|thread)_id":\s*"(\w[\w-]*)"/;
const RESULT = /"type":\s*"result"/;
const FAILURE = /"type":\s*"turn\.failed"|^(?=.*"type":\s*"result")(?=.*"is_error":\s*true)/;

/** A program's stdout, if it turns out to be an agent's stream of events. */
export class EventStream {
  session?: string;
  /** The event that says that the turn failed. */
  failure?: string;
  #reader?: ReturnType<typeof createLineReader>;
  #rest = "";
  #seen = 0;
  /** What the messages of this run add up to, before its totals replace that. */
  #ownTokens = 0;

  push(text: string): void {
    if (!this.#reader && this.#seen > OPENS_WITHIN) return;
    this.#seen += text.length;
    const lines = text.split("\n");
    lines[0] = this.#rest + lines[0];
    this.#rest = lines.pop() ?? "";
    for (const line of lines) {
      if (!this.#reader && OPENING.test(line)) this.#reader = createLineReader("The worker's output");
      if (!this.#reader) continue;
      if (RESULT.test(line)) this.#ownTokens ||= promptTokensIn(this.transcript?.costs ?? []);
      this.#reader.push(line);
      this.session ??= SESSION.exec(line)?.[1];
      if (FAILURE.test(line)) this.failure = line;
    }
  }

  get transcript(): Transcript | undefined {
    return this.#reader?.recognised ? this.#reader.transcript() : undefined;
  }

  /** Codex and recent versions of Claude Code report a resumed session's running total, which holds the `earlier`. */
  charges(earlier: readonly Spend[]): Charge[] {
    const costs = this.transcript?.costs ?? [];
    const isRunningTotal = promptTokensIn(costs) >= promptTokensIn(earlier) + Math.max(1, this.#ownTokens);
    // Requests are counted from this run's messages either way.
    return chargesFor(costs, isRunningTotal ? earlier.map((spend) => ({ ...spend, requests: 0 })) : []);
  }
}

const promptTokensIn = (costs: readonly Spend[]) => costs.reduce((sum, cost) => sum + cost.promptTokens, 0);

/** In the shapes of our own tools, which is how the verifier reads a journal. */
function inOurWords({ kind, name, input, command, workdir, paths, output, exitCode, failed }: TranscriptCall) {
  const error = output === undefined ? "The worker never reported how this call ended." : undefined;
  if (kind === "command") {
    const result = { output, exit_code: exitCode, error: error ?? (failed && !exitCode ? "It was refused." : null) };
    return { name: "terminal", input: JSON.stringify({ command, workdir }), result };
  }
  const result =
    failed || error ? { error: error ?? output } : { output, files_modified: kind === "edit" ? paths : undefined };
  if (kind !== "edit" && kind !== "read") return { name, input: JSON.stringify({ input }), result };
  return { name: kind === "edit" ? "patch" : "read_file", input: JSON.stringify({ path: paths?.[0], input }), result };
}

export function eventsOf(id: string, call: TranscriptCall, mask: Mask): TaskEvent[] {
  const output = call.output && excerpt(mask(call.output), OUTPUT_CHARS);
  const { name, input, result } = inOurWords({ ...call, output });
  return [
    { type: "model.replied", message: { role: "assistant", text: "", calls: [{ id, name, arguments: mask(input) }] } },
    { type: "tool.finished", callId: id, name, output: mask(JSON.stringify(result)) },
  ];
}
