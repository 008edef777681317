import { type Group, row } from "../row.ts";

export const worktrees: Group = {
  title: "Worktrees",
  rows: [
    row("diff", "Show what a task changed", () => import("../commands/diff.ts")),
    row("merge", "Merge a task's branch, if its checks pass on the result", () => import("../commands/merge.ts")),
    row("clean", "Remove the worktrees that are safely merged", () => import("../commands/clean.ts")),
  ],
};
