import { readSnapshotFile } from "../../../host/snapshot.ts";
import { type DependencyCheck, type Finding, fail, forJudge, pass } from "../../check.ts";
import type { Work } from "../../work.ts";
import { type Diff, someOf } from "./diff.ts";
import { type Dependency, MANIFESTS, OTHER_MANIFEST } from "./manifests.ts";

const SAMPLE = /(?:^|\/)(?:_*fixtures_*|testdata)\//;

type Declared = Dependency & { readonly key: string; readonly path: string };

/** `undefined` when the file is there but cannot be read. */
async function declaredIn(work: Work, snapshot: string, path: string): Promise<Declared[] | undefined> {
  const manifest = MANIFESTS.find((each) => each.path.test(path));
  const bytes = manifest && (await readSnapshotFile(work.workspace, snapshot, path));
  if (!bytes || bytes.includes(0)) return undefined;
  try {
    const found = manifest.read(new TextDecoder().decode(bytes), path);
    return found.map((each) => ({ ...each, path, key: `${manifest.ecosystem} ${each.name}` }));
  } catch {
    return undefined;
  }
}

/** A new version is no new dependency, and nor is one that moved between manifests. */
export async function checkDependencies({ runtimeOnly }: DependencyCheck, work: Work, diff: Diff): Promise<Finding> {
  const before: Declared[] = [];
  const after: Declared[] = [];
  const unread: string[] = [];
  for (const { path, kind } of diff.changes) {
    if (!OTHER_MANIFEST.test(path) && !MANIFESTS.some((each) => each.path.test(path))) continue;
    const was = kind === "added" ? [] : await declaredIn(work, diff.before, path);
    const is = kind === "deleted" ? [] : await declaredIn(work, diff.after, path);
    before.push(...(was ?? []));
    if (was && is) after.push(...is);
    else unread.push(path);
  }
  const counts = ({ dev }: Declared) => !(runtimeOnly && dev);
  const known = new Set(before.filter(counts).map(({ key }) => key));
  const added = after.filter((each) => counts(each) && !known.has(each.key));
  const summary = `added ${someOf(added.map(({ name, path }) => `${name} to ${path}`))}`;
  if (unread.length > 0)
    return forJudge(`${someOf(unread)} changed and could not be read`, "See if the manifests' diff adds a dependency.");
  if (added.some(({ doubtful, path }) => !doubtful && !SAMPLE.test(path))) return fail(summary);
  if (added.length > 0) return forJudge(summary, "These are local, indirect or in test data. Decide if they count.");
  return pass(`no manifest gained a ${runtimeOnly ? "runtime " : ""}dependency`);
}
