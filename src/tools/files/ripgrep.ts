import { basename, dirname, join, relative } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { invalidInput } from "../../core/errors.ts";
import { remembered } from "../../core/remembered.ts";
import type { ToolContext } from "../../core/tool.ts";
import { capture } from "../../host/capture.ts";
import { isWithin } from "../../host/policy.ts";
import { interruptionOf } from "../interruption.ts";
import { assertRegular, isHidden, readablePath, shown, statIfPresent } from "./access.ts";

const MOST_OUTPUT_BYTES = 8 * 1024 * 1024;
const MOST_RESULTS = 5000;
const MOST_LINE_CHARS = 500;
const MOST_PAGE_CHARS = 80_000;
const MOST_CONTEXT = 20;
const TIMEOUT_MS = 60_000;
const NEVER_SEARCHED = [".git", "node_modules", ".venv", "__pycache__", ".depute-*.tmp"];
/** Not --json, which lists every match in a line: one minified file would fill the output. Cut wide, to be masked whole. */
const LINE_FLAGS = ["-nH", "--no-heading", "--no-context-separator", "--max-columns=8192", "--max-columns-preview"];

interface Query {
  readonly pattern: string;
  readonly target?: "content" | "files";
  readonly path?: string;
  readonly file_glob?: string;
  readonly output_mode?: "content" | "files_only" | "count";
  readonly context?: number;
  readonly limit?: number;
  readonly offset?: number;
}

/** A file, with its count of matching lines or with one such line. */
interface Hit {
  readonly path: string;
  readonly count?: number;
  readonly line?: number;
  readonly content?: string;
  /** The line and its neighbours, worked out only if it is shown. */
  readonly context?: () => string;
}

export async function search(query: Query, context: ToolContext) {
  const { workspace, mask } = context;
  const mode = query.target === "files" ? "files" : (query.output_mode ?? "content");
  const around = Math.min(Math.max(query.context ?? 0, 0), MOST_CONTEXT);
  const { folder, output, incomplete } = await runRipgrep(query, mode, around, context);
  const found = mode === "content" ? parseLines(output, around) : parseFiles(output, mode === "count");
  const isShown = remembered((path) => !isHidden(workspace, join(folder, path)));
  const hits = found.filter((hit) => isShown(hit.path));

  const shorten = (line: string) => (line.length > MOST_LINE_CHARS ? `${line.slice(0, MOST_LINE_CHARS)}…` : line);
  const clip = (text: string | undefined) => text && mask(text).split("\n").map(shorten).join("\n");
  const offset = Math.max(query.offset ?? 0, 0);
  const limit = query.limit && query.limit > 0 ? Math.min(query.limit, MOST_RESULTS) : 50;
  const page: (Omit<Hit, "context"> & { context?: string })[] = [];
  let room = MOST_PAGE_CHARS;
  for (const hit of hits.slice(offset, offset + limit)) {
    const path = shown(workspace, join(folder, hit.path));
    const entry = { ...hit, path, content: clip(hit.content), context: clip(hit.context?.()) };
    page.push(entry);
    room -= JSON.stringify(entry).length + path.length;
    if (room < 0) break;
  }
  const hasMore = offset + page.length < hits.length;
  const files = mode === "content" ? [] : page.map((hit) => hit.path);
  const hints = [
    hasMore && `Go on with offset=${offset + page.length}.`,
    incomplete && "The search stopped early, so total_count is too low. Narrow it.",
  ];
  return {
    total_count: hits.length,
    matches: mode === "content" ? page : mode === "files" ? files : [],
    files,
    counts: mode === "count" ? Object.fromEntries(page.map((hit) => [hit.path, hit.count])) : {},
    truncated: hasMore || incomplete,
    hint: hints.filter(Boolean).join(" ") || null,
  };
}

async function runRipgrep(query: Query, mode: string, around: number, context: ToolContext) {
  const { workspace } = context;
  const root = readablePath(workspace, query.path || ".");
  const stats = statIfPresent(root);
  if (!stats) throw invalidInput(`There is no ${root} to search. Check the path.`);
  if (!stats.isDirectory()) assertRegular(stats, root);
  const folder = stats.isDirectory() ? root : dirname(root);
  const hidden = [...workspace.policy.hidden, "/proc"].filter((path) => isWithin(root, path) && path !== root);
  const skipped = hidden.map((path) => `/${relative(root, path).replace(/[^\w/\P{ASCII}]/gu, "\\$&")}`);
  const glob = mode === "files" ? asGlob(query.pattern) : query.file_glob;
  const output = { files_only: ["-l"], count: ["-cH"] }[mode] ?? [...LINE_FLAGS, `-C${around}`];
  const args = [
    ...["--no-config", "--no-messages", "--no-require-git", "--hidden", "--null", "--sort=path"],
    ...(mode === "files" ? ["--files"] : [...output, "--crlf", "--engine=auto", `--regexp=${query.pattern}`]),
    ...(glob ? globFlags(glob) : []),
    // The last glob that fits decides, so the model's cannot bring these back.
    ...[...NEVER_SEARCHED, ...skipped].map((pattern) => `--glob=!${pattern}`),
    ...(root === folder ? ["--", "."] : ["--text", "--", `./${basename(root)}`]),
  ];
  const limits = { maxBytes: MOST_OUTPUT_BYTES, timeout: TIMEOUT_MS, signal: interruptionOf(context) };
  const run = await capture(rgPath, args, { cwd: folder, env: {}, ...limits });
  // With --no-messages, only a fault in the pattern or the glob is reported.
  if (run.code === 2 && run.stderr && !run.stderr.includes("No files were searched")) {
    throw invalidInput(`${run.stderr.trim()}\nCorrect the pattern. To match ( [ { . * literally, put \\ before them.`);
  }
  return { folder, output: run.stdout.toString(), incomplete: run.cut || run.code === null };
}

/** A bare word finds the names that hold it. */
const asGlob = (pattern: string): string => (/[*?[{/]/.test(pattern) ? pattern : `*${pattern.replace(/^\.$/, "")}*`);

/** A --glob overrides ignore rules and a file type does not, so a pattern for names alone becomes a type. */
function globFlags(glob: string): string[] {
  const pattern = glob.replace(/^(\.\/)?(\*\*\/(?=[^/]*$))?/, "");
  if (pattern.startsWith("!") || /[/:]/.test(pattern)) return [`--glob=${pattern}`];
  return [`--type-add=wanted:${pattern.replace(/\*+/g, "*")}`, "--type=wanted"];
}

function parseFiles(output: string, counted: boolean): Hit[] {
  const rows = output.matchAll(counted ? /([^\0]+)\0(\d+)\r?\n/gy : /([^\0]+)\0/gy);
  return Array.from(rows, ([, path = "", count]) => ({ path, count: Number(count) }));
}

const BINARY_NOTE = /^\.\/[^\0\n]*: WARNING: stopped searching binary file [^\0\n]*\n/gm;

function parseLines(output: string, around: number): Hit[] {
  const rows = Array.from(
    output.replace(BINARY_NOTE, "").matchAll(/([^\0]+)\0(\d+)([:-])([^\n]*?)\r?\n/gy),
    ([, path = "", line, mark, content]) => ({ path, line: Number(line), content, isMatch: mark === ":" }),
  );
  return rows.flatMap(({ isMatch, path, line, content }, i) => {
    if (!isMatch) return [];
    const context = () =>
      rows
        .slice(Math.max(i - around, 0), i + around + 1)
        .filter((row) => row.path === path && Math.abs(row.line - line) <= around)
        .map((row) => `${row.line}: ${row.content}`)
        .join("\n");
    return [{ path, line, content, context: around > 0 ? context : undefined }];
  });
}
