import type { Requirement } from "../core/brief.ts";
import type { Workspace } from "../core/workspace.ts";
import { planCheck } from "./grammar/plan.ts";

/** For `Work.inventory`, at the start of the work. Only a brief with a rule on paths pays for one. */
export async function inventoryFor(requirements: readonly Requirement[], workspace: Workspace, baseline: string) {
  const hasPathRule = requirements
    .flatMap((requirement) => planCheck(requirement).checks)
    .some((check) => check.kind === "change" && (check.rule === "untouched" || check.rule === "confined"));
  return hasPathRule ? (await import("./checks/changes/unrecorded.ts")).takeInventory(workspace, baseline) : undefined;
}
