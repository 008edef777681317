import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { Policy, Workspace } from "../../core/workspace.ts";
import { resolveLinks } from "../paths.ts";
import { type Rule, rulesOf } from "../policy.ts";

export type LauncherName = "bubblewrap" | "landlock" | "seatbelt";

/** What a command sees in place of its folder: a copy, or the folder under a layer that is thrown away. */
export type Mount = { readonly copy: string } | { readonly overlay: true };

export interface Launcher {
  readonly name: LauncherName;
  /** Whether a read-only path inside a writable folder stays so. */
  readonly keepsReadOnly: boolean;
  /** Throws if one of these sockets would be left open. */
  requireShut?(sockets: readonly string[], passedThrough: readonly string[]): void;
  /** The words to put before a command. */
  prefix(workspace: Workspace, mount?: Mount): string[];
}

export const SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin";

/** These programs run outside the sandbox, so the system's come first and a project's never count. */
export function findProgram(name: string): string | undefined {
  return `${SYSTEM_PATH}:${process.env.PATH ?? ""}`
    .split(":")
    .filter((folder) => isAbsolute(folder) && !folder.includes("node_modules"))
    .map((folder) => join(folder, name))
    .find(existsSync);
}

export async function succeeds(program: string, args: readonly string[]): Promise<boolean> {
  const { spawn } = await import("node:child_process");
  return new Promise((resolve) => {
    // With `timeout`, a program that cannot start would keep this process alive until the time was up.
    spawn(program, args, { stdio: "ignore", env: {}, signal: AbortSignal.timeout(20_000) })
      .once("error", () => resolve(false))
      .once("exit", (code) => resolve(code === 0));
  });
}

/** The rules for what exists. Paths were real when granted, so a link now in their place is an agent's, and gets nothing. */
export const liveRules = (policy: Policy): Rule[] =>
  rulesOf(policy).filter(({ path }) => existsSync(path) && resolveLinks(path) === path);

/** A command on a copy has no business writing to the original's repository. */
export const isRepositoryPath = (path: string): boolean => /\.git(\/|$)/.test(path);
