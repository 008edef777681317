import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { DeputeError } from "../../core/errors.ts";
import type { TaskEvent } from "../../core/events.ts";
import { newId } from "../../core/ids.ts";
import { worthMasking } from "../../core/secrets.ts";
import type { Checkpoint, Remote, TaskSpec } from "../../core/task.ts";
import { shortId } from "../../core/text.ts";
import type { TaskContext } from "../../core/worker.ts";
import { endProcesses } from "../../host/command.ts";
import { git } from "../../host/git.ts";
import { newBranch } from "../../host/remote/address.ts";
import { commitState, putFiles, putState, screen, stateOf } from "../../host/remote/checkpoint.ts";
import { Clone, checkpointRef } from "../../host/remote/clone.ts";
import { stillMissing } from "../../host/remote/left-behind.ts";
import { cloneFolder, holdTree } from "../../host/remote/place.ts";
import { takeSnapshot } from "../../host/snapshot.ts";
import { copyUnsaved } from "../../host/trees/furnish.ts";
import { isAncestor } from "../../host/trees/git.ts";
import {
  allRecords,
  homeOf,
  isIntact,
  readRecord,
  refOf,
  type TreeRecord,
  writeRecord,
} from "../../host/trees/record.ts";
import { removeTree } from "../../host/trees/remove.ts";
import { ensureWorktree, saveWorktree } from "../../host/worktree.ts";
import type { Setup } from "../setup.ts";

const byLease = new WeakMap<TaskContext, RemoteWork>();

export function remoteWork(setup: Setup, task: TaskContext, remote: Remote): RemoteWork {
  const work = byLease.get(task) ?? new RemoteWork(setup, task, remote);
  byLease.set(task, work);
  return work;
}

/** Keeps a task's tree on this machine, its journal and its remote in step, for as long as one lease lasts. */
export class RemoteWork {
  readonly #setup: Setup;
  readonly #task: TaskContext;
  readonly #remote: Remote;
  readonly #clone: Clone;
  /** No other lease pushes here, so a runner that has lost the task cannot overwrite its successor. */
  readonly #ref: string;
  /** By child: the ending whose branch was last fetched. */
  readonly #fetchedAt = new Map<string, number>();
  #held?: Promise<void>;

  constructor(setup: Setup, task: TaskContext, remote: Remote) {
    this.#setup = setup;
    this.#task = task;
    this.#remote = remote;
    this.#clone = new Clone(cloneFolder(setup.settings.home, remote.url), remote.url, setup.settings.env);
    this.#ref = checkpointRef(task.sessionId, newId());
  }

  /** The tree here, if it is the one that the journal speaks of. */
  get #tree(): TreeRecord | undefined {
    const { checkpoint } = this.#task.state;
    const tree = checkpoint && readRecord({ path: this.#task.workspace.cwd });
    return tree && isIntact(tree) && tree.copy === checkpoint.copy ? tree : undefined;
  }

  /** Makes the tree here what the journal says, unless the work was last done in it. */
  async arrive(): Promise<void> {
    const { state, workspace } = this.#task;
    this.#held ??= holdTree(workspace.cwd, () => this.#task.record());
    await this.#held;
    if (this.#tree) return;
    const { checkpoint, baseline } = state;
    await this.#clone.create();
    const head = await this.#fetchStart();
    const contents = [head, baseline?.files, checkpoint?.files].filter((id) => id !== undefined);
    const hasLarge = await this.#clone.fetchLarge(contents);
    const tree = { ...(await this.#build(head, checkpoint?.base ?? head)), copy: newId() };
    const events: TaskEvent[] = [];
    if (baseline?.files) {
      await putFiles(tree, workspace, baseline.files);
      events.push({ type: "snapshot.taken", snapshot: await takeSnapshot(workspace), commit: baseline.commit });
    }
    if (checkpoint) await putState(tree, workspace, checkpoint);
    const before = checkpoint && allRecords(homeOf(tree)).find(({ copy }) => copy === checkpoint.copy);
    if (before && isIntact(before)) await copyUnsaved(tree, before, workspace);
    // The first push shows, before anything is spent, that the work can be delivered.
    const here = checkpoint ? { ...checkpoint, copy: tree.copy } : await this.#push(tree, tree.copy);
    writeRecord(tree);
    const news = [before && `The work has moved from ${before.path} to ${tree.path}. Use only the new folder.`];
    const missing = stillMissing(tree, checkpoint?.left).join(", ");
    if (missing) news.push(`The task's folder was rebuilt from its last checkpoint, which lacks: ${missing}.`);
    if (!hasLarge) news.push("Git LFS is not set up on this machine, so its files hold pointers in place of content.");
    await this.#task.record({ type: "checkpoint.pushed", checkpoint: here }, ...events, ...this.#tell(news));
  }

  /** Tells the user, and the agent too if it has work left. */
  #tell(news: readonly (string | undefined)[]): TaskEvent[] {
    const { id, state } = this.#task;
    const text = this.#setup.mask(news.filter(Boolean).join(" "));
    if (!text) return [];
    this.#setup.notify(`Task ${shortId(id)}: ${text}`);
    return state.stop || state.ending ? [] : [{ type: "steer.received", text: `[depute] ${text}` }];
  }

  /** Resolves with the commit to check out. */
  async #fetchStart(): Promise<string> {
    const { sessionId, state } = this.#task;
    const { url, branch, start } = this.#remote;
    const known = state.checkpoint ?? start;
    if (known) {
      await this.#clone.fetchCheckpoint(known, branch);
      return known.head;
    }
    const into = `refs/fetched/${sessionId}`;
    for (const ref of [`refs/heads/${branch}`, "HEAD"]) {
      if (!(await this.#clone.tipOf(ref))) continue;
      await this.#clone.fetch(ref, into);
      return (await git(["rev-parse", "--verify", into], this.#clone.options)).toString().trim();
    }
    const next = "Push a commit to it, or name a branch that it has with --branch.";
    throw new DeputeError("host_failed", `${url} has no default branch to start from. ${next}`);
  }

  async #build(head: string, base: string): Promise<TreeRecord> {
    const { workspace, released } = this.#task;
    const { cwd: path } = workspace;
    const { cwd: repository } = this.#clone.options;
    // Not the branch's name on the remote, which two sessions may share.
    const worktree = { path, base, checkout: repository, branch: `session/${basename(path)}` };
    await endProcesses(workspace);
    // The shell would go back to the folder that it was last in.
    await rm(join(workspace.scratch, "shell-state"), { force: true });
    const stale = readRecord(worktree);
    if (stale && isIntact(stale)) await removeTree(stale);
    const known = readRecord(worktree) ?? { ...worktree, repository, tip: head, stage: "removed", provided: [] };
    writeRecord({ ...known, copy: undefined });
    await git(["update-ref", refOf(worktree), head], this.#clone.options);
    await ensureWorktree({ worktree, workspace, signal: released, setup: this.#setup.settings.config.worktree.setup });
    const tree = readRecord(worktree);
    if (!tree) throw new DeputeError("host_failed", `${path} was removed as it was made. Resume the task.`);
    return tree;
  }

  /** Pushes the tree's state if it has changed, and resolves with what to journal. */
  async checkpoint(): Promise<TaskEvent[]> {
    const tree = this.#tree;
    const last = this.#task.state.checkpoint;
    if (!tree || !last) return [];
    const checkpoint = await this.#push(tree, last.copy, last);
    return checkpoint === last ? [] : [{ type: "checkpoint.pushed", checkpoint }];
  }

  async #push(tree: TreeRecord, copy: string, last?: Checkpoint): Promise<Checkpoint> {
    const { workspace } = this.#task;
    const { mask, settings } = this.#setup;
    const state = await stateOf(tree, workspace);
    const now = { ...state, left: state.left?.map((name) => mask(name)) };
    if (last?.head === now.head && last.staged === now.staged && last.files === now.files) {
      return String(last.left) === String(now.left) ? last : { ...last, left: now.left };
    }
    // `clean` may have deleted the last checkpoint, whose work was all on the branch.
    const previous = last && (last.ref === this.#ref || (await this.#clone.has(last.commit))) ? last.commit : undefined;
    const commit = await commitState(tree, workspace, now, previous);
    const known = previous ?? last?.head ?? tree.base;
    await this.#clone.pushLarge(await screen(tree, commit, known, worthMasking(settings.secrets)));
    await this.#clone.push(commit, this.#ref, "anything");
    return { ...last, ...now, base: tree.base, copy, commit, ref: this.#ref };
  }

  /** Commits what the tree holds, and journals that. Only the runner that has the lease gets past this. */
  async #commit(): Promise<Checkpoint | undefined> {
    const { state, workspace } = this.#task;
    const worktree = this.#tree;
    if (!worktree && state.checkpoint && !state.stop) {
      const saved = `Its last checkpoint is ${state.checkpoint.ref} on the remote. Resume the task to go on from there.`;
      throw new DeputeError(
        "host_failed",
        `${workspace.cwd} was removed or damaged, so nothing was delivered. ${saved}`,
      );
    }
    if (!worktree) return undefined;
    await saveWorktree({ worktree, workspace, message: state.spec.brief.title });
    await this.#task.record(...(await this.checkpoint()));
    return state.checkpoint;
  }

  /** Pushes the task's branch. It replaces no commit but those that this session pushed and has since rewritten. */
  async publish(): Promise<void> {
    const checkpoint = await this.#commit();
    if (!checkpoint) return;
    // A ref that stays does no harm to the work, and `clean` tries again.
    await this.#dropEarlierRefs(checkpoint.ref).catch(() => {});
    const { head, published } = checkpoint;
    if (head === (published ?? checkpoint.base)) return;
    const isRewritten = published && !(await isAncestor(published, head, this.#clone.options));
    await this.#clone.push(head, `refs/heads/${this.#remote.branch}`, isRewritten ? published : undefined);
    await this.#task.record({ type: "checkpoint.pushed", checkpoint: { ...checkpoint, published: head } });
  }

  /** The last checkpoint leads to all earlier ones. A ref listed while the lease still held is no successor's. */
  async #dropEarlierRefs(last: string): Promise<void> {
    const refs = await this.#clone.refsOf(this.#task.sessionId);
    await this.#task.record();
    await this.#clone.deleteRefs(refs.filter((ref) => ref !== last));
  }

  /** Children start from a commit on their parent's branch, so that merging theirs brings in only what they did. */
  async branchOff(children: readonly TaskSpec[]): Promise<TaskSpec[]> {
    const checkpoint = await this.#commit();
    const start = checkpoint && { ref: checkpoint.ref, head: checkpoint.head };
    const { grants } = this.#task.state.spec;
    return children.map((child) => ({
      ...child,
      grants,
      remote: { url: this.#remote.url, branch: newBranch(), start },
    }));
  }

  /** Brings here the branches of the children that have ended, since the agent itself cannot reach the remote. */
  async fetchChildren(): Promise<void> {
    for (const [id, seq] of this.#task.state.endedChildren ?? []) {
      if (this.#fetchedAt.get(id) === seq) continue;
      const { worktree } = await this.#task.child(id);
      const ref = `refs/heads/${worktree?.branch}`;
      if (worktree && (await this.#clone.tipOf(ref))) {
        await this.#clone.fetch(ref, ref);
        await this.#clone.fetchLarge([ref]);
      }
      this.#fetchedAt.set(id, seq);
    }
  }
}
