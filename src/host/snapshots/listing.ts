import { existsSync, lstatSync, realpathSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { git, tryGit } from "../git.ts";

/** A path relative to the workspace, one character a byte, so that a name that is not UTF-8 survives. */
export type RawPath = string;

export const toRaw = (path: string): RawPath => Buffer.from(path).toString("latin1");
export const fromRaw = (path: RawPath): string => Buffer.from(path, "latin1").toString();
export const splitRaw = (output: Buffer): RawPath[] => output.toString("latin1").split("\0").slice(0, -1);
export const joinRaw = (rows: readonly RawPath[]): Buffer =>
  Buffer.from(rows.map((row) => `${row}\0`).join(""), "latin1");

const GENERATED = [
  ...["node_modules", ".venv/", "__pycache__/", "*.pyc", "*.egg-info/", ".tox/", ".nox/", ".hypothesis/"],
  ...[".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".cache/", ".gradle/", ".next/", ".turbo/"],
  ...[".DS_Store", ".depute-*.tmp"],
];
const VIRTUALENV_PARTS = ["bin/", "lib/", "lib64", "include/", "share/", "etc/", "pyvenv.cfg", ".gitignore"];
export const SKIP_GENERATED = GENERATED.map((pattern) => `-x${pattern}`);
const LIST = ["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard", ...SKIP_GENERATED];

/** What git tracks or would track under `folder`, and the same for each repository inside it. */
export async function listFiles(
  folder: string,
  privateDir: string,
  isHidden: (path: RawPath) => boolean,
  prefix: RawPath = "",
): Promise<RawPath[]> {
  const tracked: RawPath[] = [];
  const untracked: RawPath[] = [];
  const repositories = new Set<RawPath>();
  for (const row of splitRaw(await listWithGit(folder, privateDir))) {
    const isUntracked = row.startsWith("? ");
    const path = prefix + row.slice(isUntracked ? 2 : row.indexOf("\t") + 1);
    if (isHidden(path)) continue;
    if (path.endsWith("/")) repositories.add(path);
    else if (!isUntracked && row.startsWith("160000", 2)) repositories.add(`${path}/`);
    else (isUntracked ? untracked : tracked).push(path);
  }
  const lists = [tracked, withoutGenerated(untracked)];
  for (const path of repositories) {
    const inner = join(folder, fromRaw(path.slice(prefix.length, -1)));
    if (isWithinReach(folder, inner)) lists.push(await listFiles(inner, privateDir, isHidden, path));
  }
  return lists.flat();
}

/** A submodule's path comes from an index that a worker can write, so it may lead anywhere. */
export const isWithinReach = (folder: string, inner: string): boolean =>
  inner.startsWith(`${folder}/`) &&
  existsSync(inner) &&
  realpathSync(inner) === inner &&
  lstatSync(inner).isDirectory();

async function listWithGit(cwd: string, privateDir: string): Promise<Buffer> {
  const root = repositoryAround(cwd);
  if (root) {
    const options = { cwd, env: { GIT_WORK_TREE: root } };
    const listed = await tryGit(LIST, options);
    // A folder that the repository around it ignores, or has as an empty submodule, is a project of its own.
    const isForeign = async () =>
      listed.stdout.toString("latin1", listed.stdout.length - 4).endsWith("\t./\0") ||
      (await tryGit(["check-ignore", "-q", "--no-index", `./${relative(root, cwd)}`], { cwd: root })).code === 0;
    if (listed.code === 0 && (root === cwd || !(await isForeign()))) return listed.stdout;
  }
  return git(LIST, { cwd, privateDir, env: { GIT_WORK_TREE: cwd } });
}

function repositoryAround(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return folder === "/" ? undefined : repositoryAround(dirname(folder));
}

/** Virtualenvs and build caches go by any name, but each holds a file that marks it. */
export function withoutGenerated(paths: RawPath[]): RawPath[] {
  const prefixes = paths.flatMap((path) => {
    if (path.endsWith("/CACHEDIR.TAG")) return [`${dirname(path)}/`];
    return path.endsWith("/pyvenv.cfg") ? VIRTUALENV_PARTS.map((part) => `${dirname(path)}/${part}`) : [];
  });
  return paths.filter((path) => !prefixes.some((prefix) => path.startsWith(prefix)));
}
