import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { Settings } from "../../config/index.ts";
import { invalidInput } from "../../core/errors.ts";
import { isWithin } from "../../host/policy.ts";
import { locate, type VaultBrief } from "./briefs.ts";
import { FOLDERS } from "./files.ts";

function isInRepository(path: string): boolean {
  if (isWithin(path, locate("/", homedir()))) return false;
  return existsSync(join(path, ".git")) || isInRepository(dirname(path));
}

async function folderOf(dir: string, { name, repo, branch }: VaultBrief, repos: readonly string[]): Promise<string> {
  if (!repo) {
    if (branch) throw invalidInput("The brief names a Branch but no Repo. Add the Repo.");
    const own = join(dir, "work", name);
    if (locate(dir, own) !== own) throw invalidInput(`${own} leads elsewhere through a link. Remove the link.`);
    await mkdir(own, { recursive: true });
    return own;
  }
  const path = locate(dir, repo);
  if (!existsSync(path)) throw invalidInput(`The Repo ${repo} does not exist on this machine. Correct the path.`);
  if (repos.length > 0 ? repos.some((root) => isWithin(locate(dir, root), path)) : isInRepository(path)) return path;
  const cause = repos.length > 0 ? "is outside vault.repos" : "is not a project's git repository";
  throw invalidInput(`The Repo ${repo} ${cause}. Name another, or add it to vault.repos in config.yaml.`);
}

/**
 * Where a brief is worked. Reports can be read for reference, except by a worker that could then write them too, or
 * find its own hidden checks in an earlier one.
 */
export async function placeOf(dir: string, brief: VaultBrief, { config }: Settings) {
  const cwd = await folderOf(dir, brief, config.vault.repos);
  const kept = FOLDERS.map((name) => join(dir, name));
  if (kept.some((path) => isWithin(path, cwd))) throw invalidInput("The Repo is one of the vault's own folders.");
  const writable = [cwd, ...config.terminal.writable.map((path) => locate(dir, path))];
  const reports = join(dir, "reports");
  if (brief.hasHiddenChecks) return { cwd, hide: [...kept, join(dir, brief.report)], branch: brief.branch };
  const hide = kept.filter((path) => path !== reports || writable.some((root) => isWithin(root, path)));
  return { cwd, hide, branch: brief.branch };
}
