import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { hasCode } from "../../core/errors.ts";
import type { Transcript } from "../../core/transcript.ts";
import { spawnerOf } from "./codex-rollout.ts";
import { idOf, objectOf, type Row, rowOf } from "./values.ts";

/** Codex's first line holds its whole system prompt. */
const LONGEST_FIRST_LINE = 2 ** 20;

async function firstLineOf(file: string): Promise<string> {
  let text = "";
  if (!(await stat(file).catch(() => undefined))?.isFile()) return text;
  for await (const chunk of createReadStream(file, { encoding: "utf8", end: LONGEST_FIRST_LINE })) {
    text += chunk;
    if (chunk.includes("\n")) break;
  }
  return text.split("\n", 1).join();
}

async function filesIn(folder: string, name: RegExp, recursive = false): Promise<string[]> {
  try {
    const paths = await readdir(folder, { recursive });
    return paths.flatMap((path) => (name.test(basename(path)) ? join(folder, path) : [])).sort();
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return [];
    throw error;
  }
}

/** Claude Code keeps the subagents of `ID.jsonl` under `ID/subagents/`. Its older versions keep them beside it. */
async function ofClaudeCode(path: string, delegated: boolean): Promise<string[]> {
  const name = /^agent-.*\.jsonl$/;
  const files = await filesIn(join(path.replace(/\.jsonl$/, ""), "subagents"), name, true);
  const mark = `"sessionId":${JSON.stringify(basename(path, ".jsonl"))}`;
  for (const file of delegated ? await filesIn(dirname(path), name) : [])
    if (file !== path && (await firstLineOf(file)).includes(mark)) files.push(file);
  return files;
}

/** Codex gives each thread a rollout of its own, in the folder of the day that it began. Parents come first. */
async function ofCodex(path: string): Promise<string[]> {
  const metaOf = async (file: string) => rowOf(objectOf((await firstLineOf(file)).trim()).payload);
  const day = dirname(path);
  const sessions = /^(.*)\/\d{4}\/\d\d\/\d\d$/.exec(day)?.[1];
  const others = new Map<string, Row>();
  for (const file of await filesIn(sessions ?? day, /^rollout-.*\.jsonl$/, sessions !== undefined))
    if (file !== path && dirname(file) >= day) others.set(file, await metaOf(file));
  const files: string[] = [];
  const threads = new Set([idOf((await metaOf(path)).id)]);
  for (const thread of threads)
    for (const [file, meta] of others) {
      if (!thread || spawnerOf(meta) !== thread || threads.has(idOf(meta.id))) continue;
      threads.add(idOf(meta.id));
      files.push(file);
    }
  return files;
}

/** The files that hold the calls of a transcript's children. */
export async function childFiles(path: string, { format, calls }: Transcript): Promise<string[]> {
  const delegated = calls.some(({ kind }) => kind === "delegate");
  if (format === "claude-code-session") return ofClaudeCode(resolve(path), delegated);
  return format === "codex-rollout" && delegated ? ofCodex(resolve(path)) : [];
}
