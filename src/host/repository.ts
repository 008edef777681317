import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { resolveLinks } from "./paths.ts";
import { isWithin } from "./policy.ts";

interface RepositoryPaths {
  readonly writable: string[];
  readonly readOnly: string[];
}

/** The parts of a git folder that make git run a program, or look elsewhere for those that do. */
const controlsOf = (gitDir: string) => ["hooks", "config", "config.worktree", "commondir"].map((x) => `${gitDir}/${x}`);

/** What `git commit` in `cwd` must write, and what must stay as it is. A repository of the whole home does not count. */
export function repositoryPaths(cwd: string, userHome: string): RepositoryPaths {
  for (let root = cwd; !isWithin(root, userHome); root = dirname(root)) {
    const dotGit = `${root}/.git`;
    const found = lstatSync(dotGit, { throwIfNoEntry: false });
    if (found?.isDirectory()) return wholeGitDir(dotGit);
    if (found?.isFile()) {
      const { writable, readOnly } = followPointer(root, dotGit);
      return { writable, readOnly: [dotGit, ...readOnly] };
    }
  }
  return { writable: [], readOnly: [] };
}

/** An agent can write a `.git` file, so the folder that it names is granted only if that points back. */
function followPointer(root: string, dotGit: string): RepositoryPaths {
  const gitDir = pathIn(dotGit, /^gitdir: (.+)/, root);
  if (gitDir && pathIn(`${gitDir}/gitdir`, /(.+)/, gitDir) === dotGit) {
    const main = dirname(dirname(gitDir));
    return {
      writable: [gitDir, ...["objects", "refs", "logs", "reftable", "lfs"].map((name) => join(main, name))],
      readOnly: [...controlsOf(gitDir), `${gitDir}/gitdir`],
    };
  }
  const isSubmodule = gitDir && pathIn(`${gitDir}/config`, /^\s*worktree = (.+)/m, gitDir) === root;
  return isSubmodule ? wholeGitDir(gitDir) : { writable: [], readOnly: [] };
}

function wholeGitDir(gitDir: string): RepositoryPaths {
  return { writable: [gitDir], readOnly: [gitDir, ...submodulesIn(`${gitDir}/modules`)].flatMap(controlsOf) };
}

function submodulesIn(folder: string): string[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map((entry) => join(folder, entry.name))
    .flatMap((path) => (existsSync(`${path}/HEAD`) ? [path, ...submodulesIn(`${path}/modules`)] : submodulesIn(path)));
}

function pathIn(file: string, pattern: RegExp, base: string): string | undefined {
  const path = existsSync(file) ? pattern.exec(readFileSync(file, "utf8"))?.[1] : undefined;
  return path && resolveLinks(resolve(base, path));
}
