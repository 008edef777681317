import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { excerpt } from "../core/conversation.ts";
import { rememberedThisTurn } from "../core/remembered.ts";
import type { Workspace } from "../core/workspace.ts";
import { accessTo } from "../host/policy.ts";

const MAX_CHARS = 20_000;
const MAX_BYTES = 10_000_000;

/** The first kind that a project has wins. Within a folder, so does the first name of that kind. */
const KINDS = [[".hermes.md", "HERMES.md"], ["AGENTS.override.md", "AGENTS.md"], ["CLAUDE.md"]];

/** The project's instructions for agents, from the repository's root down to the working folder. */
export function projectInstructions(workspace: Workspace): string {
  return (
    filesFor(workspace.cwd)
      // A repository can link AGENTS.md to a file that its agents may not read.
      .filter(({ real }) => accessTo(workspace.policy, real) !== "none")
      .map(({ name, real }) => `## ${name}\n${readInstructions(real)}`)
      .join("\n\n")
  );
}

const filesFor = rememberedThisTurn((cwd) => {
  const folders = foldersFromRoot(cwd);
  const ofKind = (names: string[]) =>
    folders.flatMap((folder) => names.map((name) => join(folder, name)).find(existsSync) ?? []);
  const paths = KINDS.map(ofKind).find((found) => found.length > 0) ?? cursorRules(cwd);
  return paths.filter(existsSync).map((path) => ({ name: relative(cwd, path), real: realpathSync(path) }));
});

function foldersFromRoot(cwd: string): string[] {
  const folders: string[] = [];
  for (let folder = cwd; folder !== dirname(folder); folder = dirname(folder)) {
    folders.unshift(folder);
    if (existsSync(join(folder, ".git"))) return folders;
  }
  return [cwd];
}

function cursorRules(cwd: string): string[] {
  const folder = join(cwd, ".cursor", "rules");
  const names = existsSync(`${folder}/`) ? readdirSync(folder) : [];
  const rules = names.filter((name) => name.endsWith(".mdc")).sort();
  return [join(cwd, ".cursorrules"), ...rules.map((name) => join(folder, name))];
}

/** Empty unless the path is an ordinary file. */
export const readInstructions = rememberedThisTurn((path) => {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return "";
  if (stats.size > MAX_BYTES) return `[${path} is too large to include. Search it if you need it.]`;
  return excerpt(readFileSync(path, "utf8").trim(), MAX_CHARS);
});
