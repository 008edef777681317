export { ensureWorktree } from "./trees/build.ts";
export { planWorktrees } from "./trees/plan.ts";
export { diffWorktree, saveWorktree } from "./trees/save.ts";
