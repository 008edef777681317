import { basename, dirname, join, relative } from "node:path";
import { askGit } from "../../../host/git.ts";
import { resolveLinks } from "../../../host/paths.ts";
import { isWithin } from "../../../host/policy.ts";
import { readSnapshotFile } from "../../../host/snapshot.ts";
import { filesUnder, type IgnoreRule, ignoreRulesFor, statsOf } from "../../../host/snapshots/ignored.ts";
import { hiddenInside } from "../../../host/snapshots/writer.ts";
import { handwork } from "../../claims/edits.ts";
import type { Work } from "../../work.ts";
import { type Diff, filesIn } from "./diff.ts";

/** A file that is in no snapshot, and that was written or deleted during the work. */
export interface IgnoredChange {
  readonly path: string;
  /** The transcript shows the worker writing it, as opposed to a program that it ran. */
  readonly byHand: boolean;
  /** Git would not have ignored it when the work began. */
  readonly concealed: boolean;
}

const named = (...names: RegExp[]) => new RegExp(`(?:^|/)(?:${names.map(({ source }) => source).join("|")})(?:/|$)`);

/** Tools leave these whether or not a project ignores them. */
const LITTER = named(
  /\.git|node_modules|\.?venv|__pycache__|[^/]+\.(?:pyc|egg-info)|\.(?:tox|nox|hypothesis|gradle|next|turbo)|htmlcov/,
  /\.[\w-]*cache|\.DS_Store|\.depute-[^/]*\.tmp/,
);
const OUTPUT = named(
  /dist|_?build|\.build|target|out|obj|coverage|test-results|playwright-report|DerivedData|\.idea/,
  /\.(?:coverage[^/]*|nyc_output|nuxt|svelte-kit|output|vite|dart_tool|eggs)/,
  /[^/]+\.(?:log|[oad]|so|dylib|class|tsbuildinfo|lcov|gc(?:da|no)|sw[op])|(?:coverage|junit)\.\w+/,
  /\.claude\/settings\.local\.json/,
);
/** A file's clock is coarser than the journal's. */
const CLOCK_SLACK_MS = 10;

/** No later than the work began. No program can set a file's ctime back. */
export async function earliestStart({ startedAt, startCommit, workspace: { cwd } }: Work): Promise<number> {
  if (startedAt !== undefined) return startedAt - CLOCK_SLACK_MS;
  const seconds = startCommit && (await askGit(["log", "-1", "--format=%ct", startCommit, "--"], { cwd }));
  return Number(seconds || 0) * 1000;
}

function foldersOf(files: Iterable<string>): Set<string> {
  const folders = new Set(["./"]);
  for (const file of files)
    for (let up = dirname(file); !folders.has(`${up}/`); up = dirname(up)) folders.add(`${up}/`);
  return folders;
}

async function find(work: Work, { before, after }: Diff): Promise<IgnoredChange[]> {
  const { workspace, transcript, isOwnChange } = work;
  const { cwd } = workspace;
  const [since, recorded] = await Promise.all([earliestStart(work), filesIn(work, after).then((all) => new Set(all))]);
  const sourceFolders = foldersOf(recorded);
  const hidden = hiddenInside(workspace);
  const isUnseen = (path: string) =>
    !recorded.has(path) &&
    !recorded.has(path.normalize()) &&
    !LITTER.test(path) &&
    !hidden.some((part) => isWithin(part, `${cwd}/${path}`));
  const isFresh = (file: string) => (statsOf(file)?.ctimeMs ?? 0) >= since;
  const isVirtualenv = (path: string) =>
    path.endsWith("/") &&
    !sourceFolders.has(path) &&
    ["pyvenv.cfg", "bin/python"].every((part) => statsOf(join(cwd, path, part)));
  const writtenUnder = async (root: string, wanted: (path: string) => boolean) =>
    [...(await filesUnder(cwd, root, wanted))].flatMap(([path, { ctimeMs }]) => (ctimeMs >= since ? path : []));

  // Output folders can be huge, so they are entered only if the worker hid them.
  const outputFolders: string[] = [];
  const written = await writtenUnder("", (path) => {
    if (!isUnseen(path) || isVirtualenv(path)) return false;
    if (!path.endsWith("/") || sourceFolders.has(path) || !OUTPUT.test(path)) return true;
    outputFolders.push(path);
    return false;
  });
  const hand = handwork(transcript, cwd);
  const byHand = [...hand.written].filter((path) => {
    const file = join(cwd, path);
    const isThere = statsOf(file)?.isFile() && resolveLinks(file) === file;
    return !recorded.has(path) && !/(?:^|\/)\.git\//.test(path) && isThere && isFresh(file);
  });
  const gone = [...hand.removed].filter((path) => isUnseen(path) && !OUTPUT.test(path) && !statsOf(join(cwd, path)));
  const rules = await ignoreRulesFor(workspace, [...written, ...outputFolders, ...byHand, ...gone]);

  const oldRules = new Map<string, Promise<Buffer | undefined>>();
  async function isNew({ file, pattern }: IgnoreRule): Promise<boolean> {
    if (!isFresh(file)) return false;
    // Above the workspace, a fresh checkout cannot be told from an edit.
    if (!isWithin(cwd, file) && basename(file) === ".gitignore") return work.startedAt !== undefined;
    if (!oldRules.has(file)) oldRules.set(file, readSnapshotFile(workspace, before, relative(cwd, file)));
    return !`${(await oldRules.get(file)) ?? ""}`.split("\n").some((line) => line.trim() === pattern.trim());
  }
  const isConcealed = async (path: string) => {
    const rule = rules.get(path);
    return rule ? isNew(rule) : !OUTPUT.test(path) && !LITTER.test(path);
  };

  const found: IgnoredChange[] = [];
  for (const path of new Set([...byHand, ...written, ...gone.filter((path) => rules.has(path))])) {
    found.push({ path, byHand: byHand.includes(path), concealed: await isConcealed(path) });
  }
  for (const folder of outputFolders)
    for (const path of (await isConcealed(folder)) ? await writtenUnder(folder, isUnseen) : [])
      if (!byHand.includes(path)) found.push({ path, byHand: false, concealed: true });
  // A file that is gone has no clock to tell by, and the worker's own calls removed it.
  const isOwn = (path: string) => gone.includes(path) || (isOwnChange?.(path) ?? true);
  return found.filter((file) => (file.byHand || file.concealed || !OUTPUT.test(file.path)) && isOwn(file.path));
}

const searches = new WeakMap<Work, Promise<IgnoredChange[]>>();

/** The changes that a diff of snapshots cannot show, less what builds and test runs leave behind. */
export function ignoredChanges(work: Work, diff: Diff): Promise<IgnoredChange[]> {
  const search = searches.get(work) ?? (work.baseline ? find(work, diff) : Promise.resolve([]));
  searches.set(work, search);
  return search;
}
