import { loadSettings } from "../config/index.ts";
import { type GLOBAL_OPTIONS, usageError, type Values } from "./command.ts";

export type Globals = Values<typeof GLOBAL_OPTIONS>;

/** The profile's settings, for a command that may not need its journal. */
export const settingsOf = ({ profile }: Globals) => loadSettings({ env: process.env, profile });

/** For a command that runs many tasks. To ignore `--worktree` would let them write where the user meant them not to. */
export function sandboxOf(options: Globals): false | undefined {
  if (options.worktree) throw usageError("--worktree is for one task, not for a server or a vault. Leave it out.");
  return options["no-sandbox"] || options.yolo ? false : undefined;
}
