import { existsSync } from "node:fs";
import { join } from "node:path";
import { shortId } from "../../core/text.ts";
import { isAlive } from "../../host/identity.ts";
import { isWithin } from "../../host/policy.ts";
import { allRecords } from "../../host/trees/record.ts";
import type { Depute } from "../../library/api.ts";
import { openStore } from "../../store/open.ts";
import { type Hint, type Observation, ok, problem, some, warning } from "./finding.ts";

/** Opens the store itself, so that a broken configuration does not hide a broken journal. */
export async function checkStore(home: string, url?: string | null): Promise<Observation> {
  const path = join(home, "journal.db");
  if (!url && !existsSync(path)) return ok("There is no journal yet.");
  const store = await openStore({ home, config: { store: { url } } });
  const damage = await store.damage().finally(() => store.close());
  const name = url ? "The journal in PostgreSQL" : path;
  if (damage.length === 0) return ok(`${name} is intact.`);
  const fix = url
    ? "Stop depute, then restore the database from a backup."
    : "Stop depute, then restore the file from a backup, or move it aside to start an empty one.";
  return problem(`${name} is damaged: ${damage.join("; ")}`, fix);
}

async function unfinished(depute: Depute) {
  const every = { all: true, limit: Number.MAX_SAFE_INTEGER };
  return [
    ...(await depute.list({ ...every, status: "running" })),
    ...(await depute.list({ ...every, status: "pending" })),
  ];
}

export async function checkOrphans(depute: Depute, hint: Hint): Promise<Observation> {
  const ids = (await unfinished(depute)).filter((task) => task.orphaned).map((task) => shortId(task.task_id));
  if (ids.length === 0) return ok("Every unfinished task has a runner.");
  return problem(
    `Unfinished, and nothing runs them: ${some(ids)}.`,
    `Run ${hint("resume ID")}, or ${hint("stop ID")}.`,
  );
}

export async function checkWorktrees(depute: Depute, hint: Hint): Promise<Observation> {
  const live = await unfinished(depute);
  const left = allRecords(depute.settings.home)
    .filter(({ stage }) => stage !== "removed")
    .filter(({ owner, path }) => (owner ? isAlive(owner) === false : !live.some(({ cwd }) => isWithin(path, cwd))));
  if (left.length === 0) return ok("None is left over.");
  const fix = `Merge what you want with ${hint("merge ID")}, then run: ${hint("clean")}`;
  return warning(`Left by tasks that have ended: ${some(left.map(({ branch }) => branch))}.`, fix);
}
