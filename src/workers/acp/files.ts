import { closeSync, existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { ReadTextFileRequest, WriteTextFileRequest } from "@agentclientprotocol/sdk";
import type { Mask } from "../../core/secrets.ts";
import type { TaskContext } from "../../core/worker.ts";
import { resolveLinks } from "../../host/paths.ts";
import { isWithin } from "../../host/policy.ts";
import { ownFolders } from "../../host/workspace.ts";
import { openRegular, readablePath } from "../../tools/files/access.ts";
import { writeFile } from "../../tools/write-file.ts";
import { allows } from "./permissions.ts";

const LARGEST_READ = 16 * 1024 * 1024;

/** These requests are served outside the sandbox, so they get less than the agent's own process has. */
function confined({ workspace, state }: TaskContext, path: string, kind: "read" | "edit"): string {
  const { tools, grants } = state.spec;
  if (!allows(tools, kind)) throw new Error(`This task's toolsets do not let it ${kind} files.`);
  const real = resolveLinks(resolve(workspace.cwd, path));
  const readable = kind === "read" ? (grants.readable ?? []) : [];
  const folders = [workspace.cwd, ...ownFolders(workspace), ...grants.writable, ...readable];
  if (folders.some((folder) => isWithin(folder, real))) return real;
  throw new Error(`${path} is outside the task's workspace, ${workspace.cwd}.`);
}

/** `undefined` if there is no such file. */
export function readText(task: TaskContext, { path, line, limit }: ReadTextFileRequest): string | undefined {
  const real = confined(task, path, "read");
  if (!existsSync(real)) return undefined;
  const { fd, stats } = openRegular(readablePath(task.workspace, real));
  try {
    if (stats.size > LARGEST_READ) throw new Error(`${path} is over 16 MB. Read a part of it with a command.`);
    const first = Math.max((line ?? 1) - 1, 0);
    const lines = readFileSync(fd, "utf8").split(/(?<=\n)/);
    return lines.slice(first, limit ? first + limit : undefined).join("");
  } finally {
    closeSync(fd);
  }
}

export async function writeText(task: TaskContext, { path, content }: WriteTextFileRequest, mask: Mask): Promise<void> {
  const { id, workspace, signal, released, state } = task;
  // The agent also changes files by itself, unseen: to the file tools, its whole run is one command.
  const files = { since: state.files.since, versions: new Map(), commands: [{ from: 0, to: Infinity }] };
  const callKey = `acp-${crypto.randomUUID()}`;
  await writeFile.call(
    { path: confined(task, path, "edit"), content },
    { taskId: id, callKey, signal, released, workspace, files, mask, sawFile() {}, progress() {} },
  );
}
