import type { PermissionOption, ToolKind } from "@agentclientprotocol/sdk";

const WRITING = ["write_file", "patch"];

/** Any one of these tools allows a kind of call. A kind that is not here could do anything, as a terminal can. */
const ALLOWED_BY: Partial<Record<ToolKind, readonly string[]>> = {
  read: ["read_file", "terminal"],
  search: ["search_files", "terminal"],
  edit: WRITING,
  delete: WRITING,
  move: WRITING,
  fetch: ["web_extract", "web_search"],
};

export const allows = (tools: readonly string[], kind: ToolKind): boolean =>
  kind === "think" || (ALLOWED_BY[kind] ?? ["terminal"]).some((tool) => tools.includes(tool));

/** Prefers an answer for this call alone, since an agent may keep a standing one beyond the task. */
export function choose(options: readonly PermissionOption[], isAllowed: boolean): PermissionOption | undefined {
  const kinds = isAllowed ? ["allow_once", "allow_always"] : ["reject_once"];
  return kinds.flatMap((kind) => options.filter((option) => option.kind === kind))[0];
}
