import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import type { Policy } from "../../core/workspace.ts";
import { accessTo } from "../policy.ts";
import type { Step } from "./fence.ts";
import { liveRules } from "./launcher.ts";

export const foldersAbove = (path: string): string[] =>
  path === "/" ? [] : [dirname(path), ...foldersAbove(dirname(path))];

/** A folder that can be entered but not listed, as /home can be, would be shut whole. */
export const canSeal = ({ hidden }: Policy): boolean =>
  [...new Set(hidden.flatMap(foldersAbove))].every(
    (folder) => allows(folder, constants.R_OK) || !allows(folder, constants.X_OK),
  );

function allows(folder: string, mode: number): boolean {
  try {
    accessSync(folder, mode);
    return true;
  } catch {
    return false;
  }
}

/**
 * Linux lifts a mount from a file that is replaced, and has none for a file yet to be made. So of the folders above a
 * hidden path, only the entries that they hold now can be read: Landlock goes by the file, not by its name.
 */
export function sealSteps(policy: Policy): Step[] {
  const above = new Set(policy.hidden.flatMap(foldersAbove));
  const listed = [...above].filter((folder) => accessTo(policy, folder) === "read");
  const open = liveRules(policy).filter(
    ({ path, access }) => access === "write" || (access === "read" && !above.has(path)),
  );
  if (listed.length === 0) return [];
  return [
    ...listed.map((folder): Step => `list=${folder}`),
    ...policy.hidden.map((path): Step => `skip=${path}`),
    ...open.map(({ path }): Step => `open=${path}`),
  ];
}
