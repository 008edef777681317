import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { DeputeError } from "../../core/errors.ts";
import { newSessionId } from "../../core/ids.ts";
import type { GradedClaim, Report } from "../../core/report.ts";
import type { Outcome, TaskSpec } from "../../core/task.ts";
import type { Workspace } from "../../core/workspace.ts";
import { isWithin } from "../../host/policy.ts";
import { takeSnapshot } from "../../host/snapshot.ts";
import { makeFolder } from "../../host/trees/build.ts";
import { commitAt, isAncestor, tipOf } from "../../host/trees/git.ts";
import { fastForward, furnishTrial, mergeInto, withTrial } from "../../host/trees/merge.ts";
import { readRecord, type TreeRecord } from "../../host/trees/record.ts";
import { saveWorktree } from "../../host/worktree.ts";
import { verifyWork } from "../../verify/index.ts";
import type { Runtime } from "../runtime.ts";
import { unfinishedTasks } from "./clean.ts";

export interface MergeResult {
  /** Only `merged` changes the checkout. `blocked`: git would not move it, as over an uncommitted edit. */
  readonly status: "merged" | "up_to_date" | "conflict" | "checks_failed" | "blocked";
  readonly branch: string;
  readonly checkout: string;
  /** The commit that the checkout is at now. */
  readonly commit: string;
  readonly conflicts: readonly string[];
  /** Of the checks on the merged result. `null` if none ran. */
  readonly report: Report | null;
  /** Why it is `blocked`. */
  readonly error: string | null;
}

/** Merges a task's branch in a tree apart, runs the task's checks there, and only then moves the checkout. */
export async function mergeTask(runtime: Runtime, id: string): Promise<MergeResult> {
  const row = await runtime.find(id);
  const spec = await runtime.store.spec(row.id);
  const tree = await finishedTree(runtime, row.id, spec);
  const { branch, checkout } = tree;
  runtime.learnSecretsOf(checkout);
  await saveWorktree({
    worktree: tree,
    workspace: runtime.workspaceFor(row.sessionId, spec.grants),
    message: row.title,
  });

  const head = existsSync(checkout) ? await commitAt("HEAD", { cwd: checkout }) : undefined;
  if (!head)
    throw new DeputeError("conflict", `${checkout} is gone or has no commit. Run git merge ${branch} elsewhere.`);
  const untouched = { branch, checkout, commit: head, conflicts: [], report: null, error: null };
  const tip = await tipOf(tree);
  if (tip === tree.base || (await isAncestor(tip, head, { cwd: checkout })))
    return { status: "up_to_date", ...untouched };

  const sessionId = newSessionId();
  const workspaceIn = (root: string) => {
    const moved = (path: string) => (isWithin(tree.path, path) ? join(root, relative(tree.path, path)) : path);
    const { cwd, writable, hidden } = spec.grants;
    const grants = { ...spec.grants, cwd: moved(cwd), writable: writable.map(moved), hidden: hidden.map(moved) };
    return runtime.workspaceFor(sessionId, grants);
  };
  const checked = await lastWithChecks(runtime, row.id);

  return withTrial(tree, head, workspaceIn, async (trial, workspace): Promise<MergeResult> => {
    await makeFolder(workspace.cwd);
    const baseline = checked && (await takeSnapshot(workspace));
    const merge = await mergeInto(trial, tip, `Merge ${branch}: ${row.title}`, workspace);
    if ("conflicts" in merge) return { status: "conflict", ...untouched, ...merge };

    let report: Report | null = null;
    if (checked) {
      await furnishTrial(trial, tree, workspace, runtime.settings.config.worktree.setup);
      report = await recheck(runtime, checked, workspace, baseline);
      const before = checked.outcome?.report?.claims ?? [];
      if (report.claims.some((claim) => stopsMerge(claim, before)))
        return { status: "checks_failed", ...untouched, report };
    }
    const inCheckout = runtime.workspaceFor(sessionId, { ...spec.grants, cwd: checkout, hidden: [] });
    const error = await fastForward(trial, merge.commit, inCheckout);
    return error
      ? { status: "blocked", ...untouched, report, error }
      : { status: "merged", ...untouched, ...merge, report };
  });
}

async function finishedTree(runtime: Runtime, id: string, { worktree, remote }: TaskSpec): Promise<TreeRecord> {
  if (remote) {
    const next = `In your own clone, run git pull ${remote.url} ${remote.branch}`;
    throw new DeputeError("invalid_input", `Task ${id} pushes its work to a remote. ${next}`);
  }
  if (!worktree) {
    throw new DeputeError("invalid_input", `Task ${id} has no worktree: its changes are already in its folder.`);
  }
  const busy = (await unfinishedTasks(runtime)).find((row) => isWithin(worktree.path, row.cwd));
  if (busy)
    throw new DeputeError(
      "conflict",
      `Task ${busy.id} is still at work on ${worktree.branch}. Wait for it, or stop it.`,
    );
  const tree = readRecord(worktree);
  if (!tree) throw new DeputeError("conflict", `Task ${id} ended before it began, so there is nothing to merge.`);
  return tree;
}

interface Checked {
  readonly spec: TaskSpec;
  readonly outcome: Outcome | undefined;
}

/** A follow-up with no bullets of its own is held to those of the task before it. */
async function lastWithChecks(runtime: Runtime, id: string): Promise<Checked | undefined> {
  const spec = await runtime.store.spec(id);
  if (spec.brief.requirements.length > 0) return { spec, outcome: await runtime.store.outcome(id) };
  return spec.follows === undefined ? undefined : lastWithChecks(runtime, spec.follows);
}

const recheck = (
  { settings, mask, watches }: Runtime,
  { spec, outcome }: Checked,
  workspace: Workspace,
  baseline?: string,
) =>
  verifyWork({
    requirements: spec.brief.requirements,
    workspace,
    baseline,
    answer: outcome?.result ?? "",
    canRunCommands: !spec.checksRunNothing,
    checks: settings.config.verify.checks,
    mask,
    signal: watches.closed,
  });

/** A check that fails, or one that passed on the branch and can no longer be shown to. */
const stopsMerge = ({ id, verdict }: GradedClaim, before: readonly GradedClaim[]): boolean =>
  verdict === "FAIL" ||
  (verdict === "UNSURE" && before.some((old) => old.id === id && old.verdict === "PASS" && old.basis === "check"));
