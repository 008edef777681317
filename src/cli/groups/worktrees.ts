import type { Group } from "../row.ts";

export const worktrees: Group = { title: "Worktrees", rows: [] };
