import { DeputeError } from "../../core/errors.ts";
import type { Remote, TaskSpec } from "../../core/task.ts";
import type { TaskContext } from "../../core/worker.ts";
import type { Grants } from "../../core/workspace.ts";
import { allowListed } from "../../host/environment.ts";
import { cloneFolder, treePath } from "../../host/remote/place.ts";
import { realPathOf } from "../../host/workspace.ts";
import type { SubmitOptions } from "../api.ts";
import type { Setup } from "../setup.ts";

const LOCAL_ONLY = ["cwd", "writable", "worktree"] as const;

export const loadRemoteWork = async (setup: Setup, task: TaskContext, remote: Remote) =>
  (await import("./work.ts")).remoteWork(setup, task, remote);

/** Frees a spec of the submitter's machine. Its `cwd` is then the remote's URL. */
export async function onRemote(setup: Setup, spec: TaskSpec, url: string, options: SubmitOptions): Promise<TaskSpec> {
  const local = LOCAL_ONLY.find((name) => options[name]);
  if (local) throw new DeputeError("invalid_input", `A task with a remote works in a clone. Leave out \`${local}\`.`);
  const remote = await (await import("../../host/remote/address.ts")).planRemote(url, options.branch, setup.cwd);
  const { sandbox, network, hidden } = spec.grants;
  const grants = { cwd: remote.url, sandbox, network, hidden, writable: [], env: {}, envPassthrough: [] };
  setup.notify(`Any changes will be pushed to the branch ${remote.branch} of ${remote.url}.`);
  return { ...spec, host: undefined, remote, grants };
}

/** This runner's own grants, in the session's tree. The submitter's can only narrow them. */
export function grantsHere(
  setup: Setup,
  sessionId: string,
  spec: TaskSpec,
  { url }: Remote,
  isTakeover = false,
): Grants {
  const { home, env, config } = setup.settings;
  const path = treePath(home, sessionId, isTakeover);
  return {
    cwd: path,
    sandbox: spec.grants.sandbox || config.terminal.sandbox,
    network: spec.grants.network && config.terminal.network,
    writable: config.terminal.writable.map((folder) => realPathOf(env, path, folder)),
    readable: [cloneFolder(home, url), ...(spec.worker ? readableOf(setup, spec.worker) : [])],
    hidden: spec.grants.hidden,
    env: allowListed(env),
    envPassthrough: config.terminal.env_passthrough,
  };
}

/** A task can be stopped from a process that lacks its worker. */
function readableOf({ workerNamed }: Setup, worker: string): readonly string[] {
  try {
    return workerNamed(worker).readable ?? [];
  } catch {
    return [];
  }
}
