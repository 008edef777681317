import type { Workspace } from "../core/workspace.ts";

/** An outside agent's program, from the configuration or a preset. */
export interface Program {
  /** The worker's name. */
  readonly name: string;
  /** A relative path is found from the task's folder. */
  readonly command: string;
  readonly args: readonly string[];
  /** Its own variables, its key among them. They are never journaled. */
  readonly env: Readonly<Record<string, string>>;
  /** Absolute paths that it may write beyond the task's grants: its own state. */
  readonly writable: readonly string[];
}

/** The task's workspace, with what the program is granted. Checks and other workers never get these. */
export function workspaceOf(program: Program, workspace: Workspace): Workspace {
  const { policy, env } = workspace;
  return {
    ...workspace,
    env: { ...env, ...program.env },
    policy: {
      ...policy,
      writable: [...policy.writable, ...program.writable],
      hidden: policy.hidden.filter((path) => !program.writable.includes(path)),
    },
  };
}
