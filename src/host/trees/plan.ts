import { basename, join, relative, resolve } from "node:path";
import { invalidInput } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Worktree } from "../../core/task.ts";
import type { Grants } from "../../core/workspace.ts";
import { askGit, git, tryGit } from "../git.ts";
import { resolveLinks } from "../paths.ts";
import { isWithin } from "../policy.ts";
import { fnv1a, userHome } from "../workspace.ts";
import { commitAt, repositoryOf, requireBranchName } from "./git.ts";
import { BRANCH_PREFIX } from "./record.ts";

export interface WorktreeRequest {
  readonly grants: Grants;
  readonly home: string;
  readonly count: number;
  /** May exist already. It is then continued, in the tree that it had before. */
  readonly branch?: string | undefined;
}

export interface WorktreePlan {
  readonly worktree: Worktree;
  readonly grants: Grants;
}

/** Names the trees and narrows the grants to them. Creates nothing. */
export async function planWorktrees(request: WorktreeRequest): Promise<{ plans: WorktreePlan[]; notice?: string }> {
  const { grants, count, branch } = request;
  const checkout = await checkoutAround(grants);
  const head = await commitAt("HEAD", { cwd: checkout });
  if (!head)
    throw invalidInput(`The git repository at ${checkout} has no commit for a worktree to start from. Make one.`);

  const folder = join(resolveLinks(resolve(request.home)), "worktrees");
  const plan = async (_: unknown, index: number): Promise<WorktreePlan> => {
    const id = newId().slice(0, 12);
    const worktree = branch
      ? await onBranch(count > 1 ? `${branch}-${index + 1}` : branch, { folder, checkout, head })
      : { path: join(folder, id), branch: BRANCH_PREFIX + id, checkout, base: head };
    return { worktree, grants: grantsIn(worktree, grants) };
  };
  const plans = await Promise.all(Array.from({ length: count }, plan));

  const isDirty = (await git(["status", "--porcelain"], { cwd: checkout, maxBytes: 1 })).length > 0;
  const notices = [
    ...(isDirty
      ? [`Worktrees start from commit ${head.slice(0, 8)}: the uncommitted edits in ${checkout} did not come along.`]
      : []),
    ...grants.writable
      .filter((path) => overlaps(path, checkout))
      .map((path) => `${path} is not writable from a worktree, since that would open the main checkout.`),
  ];
  return notices.length > 0 ? { plans, notice: notices.join(" ") } : { plans };
}

const overlaps = (a: string, b: string) => isWithin(a, b) || isWithin(b, a);

/** What was granted in the checkout, or hidden there, is so at the same place in the tree. */
function grantsIn({ path, checkout }: Worktree, grants: Grants): Grants {
  const moved = (paths: readonly string[]) =>
    paths.filter((each) => isWithin(checkout, each)).map((each) => join(path, relative(checkout, each)));
  return {
    ...grants,
    cwd: join(path, relative(checkout, grants.cwd)),
    writable: [...grants.writable.filter((each) => !overlaps(each, checkout)), ...moved(grants.writable)],
    readable: [...(grants.readable ?? []), checkout],
    hidden: [...grants.hidden, ...moved(grants.hidden)],
  };
}

async function checkoutAround({ cwd, env }: Grants): Promise<string> {
  const { code, stdout, stderr } = await tryGit(["rev-parse", "--show-toplevel"], { cwd });
  const checkout = stdout.toString().replace(/\n$/, "");
  // A repository of the whole home holds the user's settings, not this project.
  if (code === 0 && isWithin(checkout, cwd) && !isWithin(checkout, userHome(env))) return checkout;
  if (code !== 0 && !stderr.includes("not a git repository"))
    throw invalidInput(`No worktree can be made: ${stderr.trim()}`);
  throw invalidInput(
    `${cwd} is not in a git repository, so it can have no worktree. Run git init and commit, or do without.`,
  );
}

async function onBranch(branch: string, from: { folder: string; checkout: string; head: string }): Promise<Worktree> {
  const { folder, checkout, head } = from;
  const options = { cwd: checkout };
  const ref = `refs/heads/${branch}`;
  await requireBranchName(branch, checkout);
  const label = basename(branch).replace(/\W+/g, "-").slice(0, 40);
  const path = join(folder, `${label}-${fnv1a(`${await repositoryOf(checkout)}\0${branch}`)}`);
  const holder = await askGit(["for-each-ref", "--format=%(worktreepath)", ref], options);
  if (holder?.trim() && holder !== path) {
    throw invalidInput(`The branch ${branch} is checked out in ${holder}. Switch away from it there, or name another.`);
  }
  return { path, branch, checkout, base: (await askGit(["merge-base", head, ref], options)) ?? head };
}
