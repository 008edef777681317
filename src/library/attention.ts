import type { Report } from "../core/report.ts";
import { QUEUE, type Store, type TaskRow } from "../core/store.ts";
import { oneLine } from "../core/text.ts";
import type { Concern } from "./api.ts";

/** Of graded tasks, and of orphans. */
const MOST = 100;
const URGENCY = ["escalated", "orphaned", "unsure"];

const concern = ({ id, title, endedAt, createdAt }: TaskRow, kind: Concern["kind"], why: string): Concern => ({
  kind,
  title,
  why: oneLine(why, 200),
  task_id: id,
  at: new Date(endedAt ?? createdAt).toISOString(),
});

function doubtsAbout(row: TaskRow, report: Report): Concern[] {
  const first = (wanted: string) =>
    report.claims.find(({ kind, verdict }) => kind === "user_requirement" && verdict === wanted)?.text;
  const [failing, unsure] = [first("FAIL"), first("UNSURE")];
  if (report.escalated) {
    return [concern(row, "escalated", `Still fails after the last correction${failing ? `: ${failing}` : "."}`)];
  }
  if (failing || (!unsure && report.status !== "unsure")) return [];
  return [concern(row, "unsure", `Could not be verified${unsure ? `: ${unsure}` : "."}`)];
}

export async function concernsOf(store: Store): Promise<Concern[]> {
  const [unverified, orphans] = await Promise.all([store.unverified(MOST), store.orphans()]);
  const doubts = await Promise.all(
    unverified.map(async (row) => {
      const report = (await store.outcome(row.id))?.report;
      return report ? doubtsAbout(row, report) : [];
    }),
  );
  const stranded = orphans
    .filter(({ runnerId }) => runnerId !== QUEUE)
    .slice(-MOST)
    .reverse()
    .map((row) => concern(row, "orphaned", "Its runner is gone, and no other has taken it over."));
  return [...doubts.flat(), ...stranded].sort((a, b) => URGENCY.indexOf(a.kind) - URGENCY.indexOf(b.kind));
}
