import type { Settings } from "../../config/index.ts";
import { vaultStatus } from "../vault/scan.ts";
import { type Hint, type Observation, ok, problem, some } from "./finding.ts";

export async function checkVault({ config }: Settings, hint: Hint): Promise<Observation[]> {
  const { path } = config.vault;
  if (!path) return [ok("None is set in vault.path.")];
  const briefs = await vaultStatus(path, config.timezone);
  const named = (flag: "orphaned" | "overdue") => some(briefs.filter((brief) => brief[flag]).map(({ name }) => name));
  const [orphaned, overdue] = [named("orphaned"), named("overdue")];
  const run = hint("vault run");
  const found = [
    ...(orphaned ? [problem(`Claimed by a worker that is gone: ${orphaned}.`, `Run: ${run}`)] : []),
    ...(overdue ? [problem(`Overdue, with no report: ${overdue}.`, `Run ${run}, or change the brief's Due.`)] : []),
  ];
  return found.length > 0 ? found : [ok(`No brief in ${path} is overdue or orphaned.`)];
}
