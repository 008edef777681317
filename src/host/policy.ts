import type { Policy } from "../core/workspace.ts";

export type Access = "write" | "read" | "none";

export interface Rule {
  readonly path: string;
  readonly access: Access;
}

/** Whether `path` is `folder` or lies under it. Both are absolute and normalised. */
export const isWithin = (folder: string, path: string): boolean =>
  path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/" || folder === "/");

/** The longest path that holds `realPath` decides, and the stricter of two equal ones. */
export function accessTo(policy: Policy, realPath: string): Access {
  if (!policy.sandbox) return "write";
  const writable = longestMatch(policy.writable, realPath);
  const readOnly = longestMatch(policy.readOnly, realPath);
  const hidden = longestMatch(policy.hidden, realPath);
  if (hidden > 0 && hidden >= writable && hidden >= readOnly) return "none";
  return writable > readOnly ? "write" : "read";
}

/** Every path that the policy names, outermost first, so that a launcher can lay each over the ones before. */
export function rulesOf(policy: Policy): Rule[] {
  return [...new Set([...policy.writable, ...policy.readOnly, ...policy.hidden])]
    .sort((a, b) => a.length - b.length)
    .map((path) => ({ path, access: accessTo(policy, path) }));
}

/** Why `realPath` may not be read or written, and which grant would allow it. */
export function denial(policy: Policy, realPath: string): string {
  if (accessTo(policy, realPath) === "none") {
    return `The sandbox hides ${realPath}, which may hold secrets. Only the user can allow it, with --no-sandbox.`;
  }
  if (longestMatch(policy.readOnly, realPath) > longestMatch(policy.writable, realPath)) {
    return `The sandbox keeps ${realPath} read-only, because git runs what it names. Only the user can allow it, with --no-sandbox.`;
  }
  const temp = isWithin("/tmp", realPath) && policy.writable.find((path) => /\/scratch\/[^/]+\/tmp$/.test(path));
  return (
    (temp ? `Temporary files go in ${temp} ($TMPDIR). ` : "") +
    `The sandbox does not allow writing to ${realPath}. Work in the task's folder, or ask the user to grant it ` +
    `with --writable ${realPath.slice(0, realPath.lastIndexOf("/")) || "/"} or terminal.writable in config.yaml.`
  );
}

function longestMatch(folders: readonly string[], path: string): number {
  let longest = 0;
  for (const folder of folders) if (folder.length > longest && isWithin(folder, path)) longest = folder.length;
  return longest;
}
