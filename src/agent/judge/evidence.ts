import { closeSync, readFileSync } from "node:fs";
import { invalidInput } from "../../core/errors.ts";
import type { TaskEvent } from "../../core/events.ts";
import type { ToolCall } from "../../core/message.ts";
import type { Mask } from "../../core/secrets.ts";
import { oneLine } from "../../core/text.ts";
import type { TranscriptCall } from "../../core/transcript.ts";
import type { Workspace } from "../../core/workspace.ts";
import { isWithin } from "../../host/policy.ts";
import { ownFolders } from "../../host/workspace.ts";
import { openRegular, readablePath } from "../../tools/files/access.ts";
import type { Evidence, Source } from "../../verify/citations.ts";
import type { Work } from "../../verify/work.ts";
import { type Changes, isProse } from "./dossier.ts";

const LARGEST_CITED = 16 * 1024 * 1024;
const SEARCH_COMMAND = /^\s*(git\s+(grep|ls-files)|[ef]?grep|rg|find)\s/;

function leavesOf(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(leavesOf) : [];
}

/** Results are often JSON, and are quoted as they read. */
function withDecoded(output: string): string {
  try {
    return [output, ...leavesOf(JSON.parse(output))].join("\n");
  } catch {
    return output;
  }
}

function workerSources(calls: readonly TranscriptCall[], id: string, mask: Mask): Source[] {
  const index = calls.findIndex((call) => call.id === id);
  const call = calls[index];
  if (!call || isProse(call)) return [];
  const isStale = call.kind !== "other" && calls.findLastIndex(({ kind }) => kind === "edit") >= index;
  const input = mask(call.command ?? call.input);
  return [
    {
      kind: "observed",
      label: `the worker's ${call.name} ${oneLine(input, 80)}`,
      text: withDecoded(mask(call.output ?? "")),
      input,
      earlierInputs: calls.slice(0, index).flatMap(({ command }) => command ?? []),
      byWorker: true,
      flaw: isStale ? "that result is no later than the worker's last edit; look for yourself" : undefined,
    },
  ];
}

function judgeSources(events: readonly TaskEvent[], id: string): Source[] {
  const calls = events.flatMap((event) => (event.type === "model.replied" ? event.message.calls : []));
  const index = calls.findIndex((call) => call.id === id);
  const call = calls[index];
  const finished = events.find((event) => event.type === "tool.finished" && event.callId === id);
  if (!call || finished?.type !== "tool.finished") return [];
  const result = JSON.parse(finished.output);
  if (result.call_id !== id) return [];
  const input = JSON.parse(call.arguments);
  const kind = "observed";

  switch (call.name) {
    case "read_answer":
      return [{ kind: "answer", label: "the answer", text: result.answer }];
    case "read_file":
      return [{ kind, label: oneLine(input.path, 200), text: result.content }];
    case "search_files": {
      const label = `a search of ${oneLine(input.path || ".")} for ${oneLine(input.pattern)}`;
      const text = leavesOf([result.matches, result.files]).join("\n");
      return [{ kind, label, text, isEmptySearch: result.total_count === 0 && !result.truncated }];
    }
    default: {
      const commandOf = ({ arguments: json }: ToolCall) => leavesOf(JSON.parse(json).command);
      return [
        {
          kind,
          label: `\`${oneLine(input.command, 160)}\``,
          text: result.output,
          input: input.command,
          earlierInputs: calls.slice(0, index).flatMap(commandOf),
          isEmptySearch:
            SEARCH_COMMAND.test(input.command) && !result.output.trim() && [0, 1].includes(result.exit_code),
          flaw: result.altered ? "that command changed the worker's files, so it shows other work" : undefined,
        },
      ];
    }
  }
}

/** Always from the original, where no probe can write. */
function readCited(workspace: Workspace, path: string): string {
  const real = readablePath(workspace, path);
  const granted = workspace.policy.writable.filter((folder) => !ownFolders(workspace).includes(folder));
  if (![workspace.cwd, ...granted].some((folder) => isWithin(folder, real)))
    throw invalidInput("it is outside the work");
  const { fd, stats } = openRegular(real);
  try {
    if (stats.size > LARGEST_CITED) throw invalidInput("it is too large; cite a search of it");
    return readFileSync(fd, "utf8");
  } finally {
    closeSync(fd);
  }
}

/** Reads the judge's results from its events, which keep them whole however the conversation was trimmed. */
export const evidenceOf = (work: Work, changes: Changes, events: readonly TaskEvent[], mask: Mask): Evidence => ({
  mask,
  file: (path) => mask(readCited(work.workspace, path)),
  sources(id) {
    if (id !== "diff") return [...judgeSources(events, id), ...workerSources(work.transcript?.calls ?? [], id, mask)];
    const diff = changes.patches.join("");
    return [{ kind: "diff", label: "the diff", text: [changes.list, diff, diff.replace(/^[+-]/gm, "")].join("\n") }];
  },
});
