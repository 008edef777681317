import { basename, dirname, join, relative } from "node:path";
import { askGit } from "../../../host/git.ts";
import { resolveLinks } from "../../../host/paths.ts";
import { isWithin } from "../../../host/policy.ts";
import { readSnapshotFile } from "../../../host/snapshot.ts";
import { filesUnder, type IgnoreRule, ignoreRulesFor, statsOf } from "../../../host/snapshots/ignored.ts";
import { handwork } from "../../claims/edits.ts";
import { oncePer } from "../../once-per.ts";
import type { Work } from "../../work.ts";
import { readText } from "../file.ts";
import { resultOf } from "./diff.ts";
import { COMPILED, LITTER, OUTPUT } from "./generated.ts";
import { readInventory, unrecordedIn } from "./unrecorded.ts";

/** A file that is in no snapshot, and that was written or deleted during the work. */
export interface IgnoredChange {
  readonly path: string;
  /** The transcript shows the worker writing it, as opposed to a program that it ran. */
  readonly byHand: boolean;
  /** Git would not have ignored it when the work began. */
  readonly concealed: boolean;
  /** Building or setting up the project makes it, so only a rule that names it is broken. */
  readonly routine: boolean;
}

/** A file's clock is coarser than the journal's. */
const CLOCK_SLACK_MS = 10;
const TEMPLATE = /[._-](?:example|sample|template|dist)(?=\.|$)/;

/** No later than the work began. No program can set a file's ctime back. */
export async function earliestStart({ startedAt, startCommit, workspace: { cwd } }: Work): Promise<number> {
  if (startedAt !== undefined) return startedAt - CLOCK_SLACK_MS;
  const seconds = startCommit && (await askGit(["log", "-1", "--format=%ct", startCommit, "--"], { cwd }));
  return Number(seconds || 0) * 1000;
}

/** Tells whether the work added a rule. */
function newRules({ workspace, startedAt }: Work, baseline: string, isFresh: (file: string) => boolean) {
  const oldRules = new Map<string, Promise<Buffer | undefined>>();
  return async ({ file, pattern }: IgnoreRule): Promise<boolean> => {
    if (!isFresh(file)) return false;
    // Above the workspace, a fresh checkout cannot be told from an edit.
    if (!isWithin(workspace.cwd, file) && basename(file) === ".gitignore") return startedAt !== undefined;
    if (!oldRules.has(file)) oldRules.set(file, readSnapshotFile(workspace, baseline, relative(workspace.cwd, file)));
    return !`${(await oldRules.get(file)) ?? ""}`.split("\n").some((line) => line.trim() === pattern.trim());
  };
}

/** `.env.example` stands for `.env` and `.env.local`, and `config.sample.yml` for `config.yml`. */
const isTemplateOf = (path: string, template: string) => `${path}.`.startsWith(`${template.replace(TEMPLATE, "")}.`);

/** The changes that a diff of snapshots cannot show, less caches, installed packages and output folders. */
export const ignoredChanges = oncePer(async (work: Work): Promise<IgnoredChange[]> => {
  const { workspace, baseline, transcript, isOwnChange } = work;
  const { cwd } = workspace;
  if (!baseline) return [];
  const [since, inventory, { files, outputFolders, recorded, sourceFolders, isUnrecorded }] = await Promise.all([
    earliestStart(work),
    work.inventory ? readInventory(workspace, work.inventory) : undefined,
    resultOf(work).then((result) => unrecordedIn(workspace, result)),
  ]);
  const isFresh = (file: string) => (statsOf(file)?.ctimeMs ?? 0) >= since;
  const freshOf = (all: typeof files) => [...all].flatMap(([path, { ctimeMs }]) => (ctimeMs >= since ? path : []));
  const isOutput = (path: string) =>
    OUTPUT.test(path) || (COMPILED.test(path) && !sourceFolders.has(`${dirname(path)}/`));

  const hand = handwork(transcript, cwd);
  const byHand = [...hand.written].filter((path) => {
    const file = join(cwd, path);
    const isThere = statsOf(file)?.isFile() && resolveLinks(file) === file;
    return !recorded.has(path) && !/(?:^|\/)\.git\//.test(path) && isThere && isFresh(file);
  });
  const written = new Set([...byHand, ...freshOf(files)]);
  const gone = [...(inventory ?? hand.removed)].filter((path) => isUnrecorded(path) && !statsOf(join(cwd, path)));
  const rules = await ignoreRulesFor(workspace, [...written, ...outputFolders, ...gone]);
  const isNew = newRules(work, baseline, isFresh);
  const isConcealed = async (path: string) => {
    const rule = rules.get(path);
    return rule ? isNew(rule) : !OUTPUT.test(path) && !LITTER.test(path);
  };

  const templates = [...recorded].filter((path) => TEMPLATE.test(basename(path)));
  const wasThere = (path: string) => inventory?.has(path) ?? (files.get(path)?.birthtimeMs ?? 0) < since;
  async function classify(path: string): Promise<IgnoredChange> {
    const change = { path, byHand: byHand.includes(path), concealed: await isConcealed(path), routine: false };
    if (change.concealed) return change;
    const isTyped = change.byHand && !hand.copied.has(path);
    if (isOutput(path)) return { ...change, routine: !isTyped };
    const template = wasThere(path) ? undefined : templates.find((each) => isTemplateOf(path, each));
    if (!template) return change;
    // A project's setup asks for this file. Whether what was filled in breaks a rule is for the judge.
    const isCopy = (await readText(workspace, path)) === (await readText(workspace, template));
    return isCopy ? { ...change, routine: true } : { ...change, byHand: false };
  }

  const found: IgnoredChange[] = [];
  for (const path of written) found.push(await classify(path));
  for (const folder of outputFolders)
    for (const path of (await isConcealed(folder)) ? freshOf(await filesUnder(cwd, folder, isUnrecorded)) : [])
      if (!written.has(path)) found.push({ path, byHand: false, concealed: true, routine: false });
  // No clock says who removed a file, so it counts among siblings too.
  const deleted = gone
    .filter((path) => inventory || rules.has(path))
    .map((path) => ({ path, byHand: false, concealed: false, routine: isOutput(path) }));
  return [...found.filter(({ path }) => isOwnChange?.(path) ?? true), ...deleted];
});
