import { DeputeError } from "../core/errors.ts";
import type { Store, TaskRow } from "../core/store.ts";
import type { TaskSpec } from "../core/task.ts";
import type { Grants, Workspace } from "../core/workspace.ts";
import { Runner } from "../engine/runner.ts";
import { hostName } from "../host/host-name.ts";
import { openWorkspace } from "../host/workspace.ts";
import { assembleCrew } from "./crew.ts";
import { writeLiveTranscript } from "./events/live-transcript.ts";
import { Watches } from "./events/watches.ts";
import { Observer } from "./observe/observe.ts";
import { grantsHere, loadRemoteWork } from "./remote/grants.ts";
import type { Setup } from "./setup.ts";

/** An open depute, as the parts of the library see it. */
export interface Runtime extends Setup {
  readonly store: Store;
  readonly runner: Runner;
  readonly watches: Watches;
  readonly observer: Observer;
  /** By id, unique prefix, or session for its latest task. An unknown one rejects. */
  find(id: string): Promise<TaskRow>;
  workspaceFor(sessionId: string, grants: Grants): Workspace;
  listenForText(taskId: string, listener: (text: string) => void): () => void;
}

export function startRuntime(setup: Setup, store: Store): Runtime {
  const { home, rootHome, env, config } = setup.settings;
  const watches = new Watches(store);
  const observer = new Observer(setup, store);
  const listeners = new Map<string, Set<(text: string) => void>>();

  function workspaceFor(sessionId: string, grants: Grants): Workspace {
    setup.learnSecretsOf(grants.cwd);
    return openWorkspace({ home, homes: [rootHome], sessionId, grants, env, notify: setup.notify });
  }

  const runner = new Runner({
    store,
    crew: assembleCrew(setup, store),
    maxRunning: config.engine.max_running,
    leaseMs: config.engine.lease_seconds * 1000,
    workspaceFor(sessionId, spec, isTakeover) {
      const { grants, worktree, remote } = spec;
      if (remote) return workspaceFor(sessionId, grantsHere(setup, sessionId, spec, remote, isTakeover));
      // The tree may not exist yet, and will get its .env from here.
      if (worktree) setup.learnSecretsOf(worktree.checkout);
      return workspaceFor(sessionId, grants);
    },
    remoteWork: (task, remote) => loadRemoteWork(setup, task, remote),
    obstacleTo: (spec) => obstacleTo(setup, spec),
    onFault: (rootId, error) => watches.fail(rootId, error),
    onEvents(task, events) {
      writeLiveTranscript(task, events);
      observer.see(task, events);
    },
    onText(taskId, text) {
      for (const listener of listeners.get(taskId) ?? []) listener(text);
    },
  });

  return {
    ...setup,
    store,
    runner,
    watches,
    observer,
    workspaceFor,
    find: (id) => find(store, id),
    listenForText(taskId, listener) {
      const ofTask = listeners.get(taskId) ?? new Set();
      listeners.set(taskId, ofTask.add(listener));
      return () => void (ofTask.delete(listener) && ofTask.size === 0 && listeners.delete(taskId));
    },
  };
}

async function find(store: Store, id: string): Promise<TaskRow> {
  const exact = (await store.task(id)) ?? (await store.session(id)).at(-1);
  if (exact) return exact;
  const [only, ...others] = id ? await store.idsLike(id, 4) : [];
  if (only && others.length === 0) return find(store, only);
  const problem = only ? `starts several ids (${[only, ...others].join(", ")})` : "is not the id of a task";
  throw new DeputeError("unknown_task", `${JSON.stringify(id)} ${problem}. \`depute list\` shows them.`);
}

/** Why this process cannot run a task, if it cannot. */
export function obstacleTo({ settings, toolbox, modelNamed, workerNamed }: Setup, spec: TaskSpec): unknown {
  // A SQLite journal has only one machine, whatever that is called today.
  if (settings.config.store.url && spec.host && spec.host !== hostName(settings.env)) {
    const next = "Run `depute worker` there, or set DEPUTE_HOST to that name if the folder is here too.";
    return new DeputeError("invalid_config", `The task works in a folder on ${spec.host}. ${next}`);
  }
  const missing = toolbox.missing(spec.worker ? [] : spec.tools).join(", ");
  if (missing) {
    const next = "Resume it from the program that defines them.";
    return new DeputeError("invalid_config", `The task uses tools that this process lacks: ${missing}. ${next}`);
  }
  try {
    if (spec.worker) workerNamed(spec.worker);
    else modelNamed(spec.model);
    return undefined;
  } catch (error) {
    return error;
  }
}
