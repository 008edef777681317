export { type EnsureRequest, ensureWorktree } from "./trees/build.ts";
export { planWorktrees, type WorktreePlan, type WorktreeRequest } from "./trees/plan.ts";
export { diffWorktree, type SaveRequest, saveWorktree } from "./trees/save.ts";
