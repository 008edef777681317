import { existsSync } from "node:fs";
import { dirname } from "node:path";
import type { Policy } from "../core/workspace.ts";

export type Access = "write" | "read" | "none";

export interface Rule {
  readonly path: string;
  readonly access: Access;
}

/** Whether `path` is `folder` or lies under it. Both are absolute and normalised. */
export const isWithin = (folder: string, path: string): boolean =>
  path.length > folder.length
    ? (path[folder.length] === "/" || folder === "/") && path.startsWith(folder)
    : path === folder;

/** The longest path that holds `realPath` decides, and the stricter of two equal ones. */
export function accessTo(policy: Policy, realPath: string): Access {
  const writable = longestMatch(policy.writable, realPath);
  const readOnly = longestMatch(policy.readOnly, realPath);
  if (!policy.sandbox) return readOnly > writable ? "read" : "write";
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
  if (!policy.sandbox) return `${realPath} is outside your worktree. Make your changes in the task's own folder.`;
  if (accessTo(policy, realPath) === "none") {
    return `The sandbox hides ${realPath}, which may hold secrets. Only the user can allow it, with --no-sandbox.`;
  }
  const kept = longestMatch(policy.readOnly, realPath);
  if (kept > longestMatch(policy.writable, realPath)) {
    return `The sandbox keeps ${realPath} read-only${whyReadOnly(realPath.slice(0, kept))}`;
  }
  const temp = isWithin("/tmp", realPath) && policy.writable.find((path) => /\/scratch\/[^/]+\.tmp$/.test(path));
  // A folder that holds secrets, as the home does, is too much to ask for.
  const holdsSecrets = (folder: string) => policy.hidden.some((path) => isWithin(folder, path));
  if (!temp && holdsSecrets(realPath)) {
    return `${realPath} holds secrets, so it cannot be changed or, under Landlock, listed. Name a path inside it.`;
  }
  const grant = holdsSecrets(dirname(realPath)) ? realPath : dirname(realPath);
  return (
    (temp ? `Temporary files go in ${temp} ($TMPDIR). ` : "") +
    `The sandbox does not allow writing to ${realPath}. Work in the task's folder, or ask the user to ` +
    (existsSync(grant) ? "" : `create ${grant} and `) +
    `grant it with --writable ${grant} or terminal.writable in config.yaml.`
  );
}

function whyReadOnly(rule: string): string {
  if (/\/(\.git|hooks|config|config\.worktree|commondir|gitdir)$/.test(rule)) {
    return ", because git runs what it names. Only the user can allow it, with --no-sandbox.";
  }
  if (rule.endsWith("/worktrees")) {
    return ": it lies in a worktree, outside your folder. To take up a child's work, git merge its branch.";
  }
  if (/\/transcripts\/[^/]+$/.test(rule)) return ": it is a child's transcript. To tell the child something, steer it.";
  return ": it is there for reference. Make your changes in the task's own folder.";
}

function longestMatch(folders: readonly string[], path: string): number {
  let longest = 0;
  for (const folder of folders) if (folder.length > longest && isWithin(folder, path)) longest = folder.length;
  return longest;
}
