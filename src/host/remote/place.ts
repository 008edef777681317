import { join, resolve } from "node:path";
import { resolveLinks } from "../paths.ts";
import { fnv1a } from "../workspace.ts";

/** Where a session with a remote works on this machine. */
export interface Place {
  /** The bare repository that all tasks on one remote share. */
  readonly checkout: string;
  readonly path: string;
  /** Not the name on the remote, which two sessions may share. */
  readonly branch: string;
}

export function placeOf(givenHome: string, url: string, sessionId: string): Place {
  const home = resolveLinks(resolve(givenHome));
  return {
    checkout: join(home, "remotes", `${fnv1a(url)}.git`),
    path: join(home, "worktrees", sessionId),
    branch: `session/${sessionId}`,
  };
}
