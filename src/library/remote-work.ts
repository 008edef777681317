import { DeputeError } from "../core/errors.ts";
import type { TaskEvent } from "../core/events.ts";
import { newId } from "../core/ids.ts";
import { worthMasking } from "../core/secrets.ts";
import type { Checkpoint, Remote, TaskSpec } from "../core/task.ts";
import type { TaskContext } from "../core/worker.ts";
import { endProcesses } from "../host/command.ts";
import { git } from "../host/git.ts";
import { newBranch } from "../host/remote/address.ts";
import { commitState, putFiles, putState, requireNoSecret, stateOf } from "../host/remote/checkpoint.ts";
import { Clone } from "../host/remote/clone.ts";
import { type Place, placeOf } from "../host/remote/place.ts";
import { takeSnapshot } from "../host/snapshot.ts";
import { commitAt, isAncestor } from "../host/trees/git.ts";
import { isIntact, readRecord, type TreeRecord, writeRecord } from "../host/trees/record.ts";
import { ensureWorktree, saveWorktree } from "../host/worktree.ts";
import type { Setup } from "./setup.ts";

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
  readonly #place: Place;
  readonly #clone: Clone;
  /** No other lease pushes here, so a runner that has lost the task cannot overwrite its successor. */
  readonly #ref: string;
  /** By child: the ending whose branch was last fetched. */
  readonly #fetchedAt = new Map<string, number>();

  constructor(setup: Setup, task: TaskContext, remote: Remote) {
    this.#setup = setup;
    this.#task = task;
    this.#remote = remote;
    this.#place = placeOf(setup.settings.home, remote.url, task.sessionId);
    this.#clone = new Clone(this.#place.checkout, remote.url, setup.settings.env);
    this.#ref = `refs/depute/${task.sessionId}/${newId()}`;
  }

  /** The tree here, if it is the one that the journal speaks of. */
  get #tree(): TreeRecord | undefined {
    const { checkpoint } = this.#task.state;
    const tree = checkpoint && readRecord({ ...this.#place, base: checkpoint.base });
    return tree && isIntact(tree) && tree.copy === checkpoint.copy ? tree : undefined;
  }

  /** Makes the tree here what the journal says, unless the work was last done in it. */
  async arrive(): Promise<void> {
    if (this.#tree) return;
    const { state, workspace } = this.#task;
    const { checkpoint, baseline } = state;
    await this.#clone.create();
    const head = await this.#fetchStart();
    const tree = { ...(await this.#build(head, checkpoint?.base ?? head)), copy: newId() };
    const events: TaskEvent[] = [];
    if (baseline?.files) {
      await putFiles(tree, workspace, baseline.files);
      events.push({ type: "snapshot.taken", snapshot: await takeSnapshot(workspace), commit: baseline.commit });
    }
    if (checkpoint) await putState(tree, workspace, checkpoint);
    // The first push shows, before anything is spent, that the work can be delivered.
    const here = checkpoint ? { ...checkpoint, copy: tree.copy } : await this.#push(tree, tree.copy);
    writeRecord(tree);
    await this.#task.record({ type: "checkpoint.pushed", checkpoint: here }, ...events);
  }

  /** Resolves with the commit to check out. */
  async #fetchStart(): Promise<string> {
    const { sessionId, state } = this.#task;
    const { url, branch, start } = this.#remote;
    const into = `refs/fetched/${sessionId}`;
    const known = state.checkpoint ?? start;
    const own = `refs/heads/${branch}`;
    await this.#clone.fetch(known?.ref ?? ((await this.#clone.tipOf(own)) ? own : "HEAD"), into);
    const head = known?.head ?? (await commitAt(into, this.#clone.options));
    if (!head) throw new DeputeError("host_failed", `${url} has no commit to start from. Push one.`);
    return head;
  }

  async #build(head: string, base: string): Promise<TreeRecord> {
    const { workspace, released } = this.#task;
    const worktree = { ...this.#place, base };
    const stale = readRecord(worktree);
    if (stale) {
      await endProcesses(workspace);
      writeRecord({ ...stale, stage: "building", copy: undefined });
    }
    await git(["update-ref", `refs/heads/${worktree.branch}`, head], this.#clone.options);
    await ensureWorktree({ worktree, workspace, signal: released, setup: this.#setup.settings.config.worktree.setup });
    const tree = readRecord(worktree);
    if (!tree) throw new DeputeError("host_failed", `${worktree.path} was removed as it was made. Resume the task.`);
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
    const now = await stateOf(tree, workspace);
    if (last?.head === now.head && last.staged === now.staged && last.files === now.files) return last;
    const commit = await commitState(tree, workspace, now, last?.commit);
    await requireNoSecret(tree, commit, last?.commit ?? tree.base, worthMasking(this.#setup.settings.secrets));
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
        `${this.#place.path} was removed or damaged, so nothing was delivered. ${saved}`,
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
    if (!checkpoint || checkpoint.head === (checkpoint.published ?? checkpoint.base)) return;
    const { head, published } = checkpoint;
    const isRewritten = published && !(await isAncestor(published, head, this.#clone.options));
    await this.#clone.push(head, `refs/heads/${this.#remote.branch}`, isRewritten ? published : undefined);
    await this.#task.record({ type: "checkpoint.pushed", checkpoint: { ...checkpoint, published: head } });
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
      if (worktree && (await this.#clone.tipOf(ref))) await this.#clone.fetch(ref, ref);
      this.#fetchedAt.set(id, seq);
    }
  }
}
