import { posix } from "node:path";
import { hasCode, messageOf } from "../../core/errors.ts";
import type { StoredRecord } from "../../core/records.ts";
import type { Depute } from "../../library/api.ts";
import { destinationOf } from "../../library/cron/destination.ts";
import { runRecord } from "../../library/cron/slots.ts";
import type { Delivery, Job, Run, RunEntry } from "../../library/cron/types.ts";
import { postMessage } from "../../tools/webhooks.ts";
import { fileNameOf, reportRoot, writeErrorReport, writeReport } from "./reports.ts";

const MAX_ATTEMPTS = 10;
const FIRST_RETRY_MS = 60_000;
/** Shorter than the first retry, so that no two attempts overlap. */
const SEND_TIMEOUT_MS = 25_000;
/** Fits every service. */
const EXCERPT_CHARS = 1800;

/** At the start or the end: an answer that only mentions the marker is still delivered. */
const SILENT = /^[\s*`]*\[SILENT\]|\[SILENT\][*`.]{0,4}$/i;

export function plannedDelivery(job: Job, result: string): Delivery {
  return { status: SILENT.test(result.trim()) ? "silent" : "pending", to: job.deliver, attempts: 0, error: null };
}

/** One attempt, if one is due. Counting it first claims it, and leaves the retry in place should this process die. */
export async function deliver(depute: Depute, stored: StoredRecord<RunEntry>, now: number): Promise<void> {
  const { run, job } = stored.value;
  if (!job || run.delivery?.status !== "pending" || (stored.dueAt ?? 0) > now) return;
  const claimed = { ...run.delivery, attempts: run.delivery.attempts + 1 };
  const retryAt = now + FIRST_RETRY_MS * 2 ** run.delivery.attempts;
  const save = (changes: Partial<Run>, version: number) =>
    depute.records.put(runRecord({ ...run, ...changes }, job, version, retryAt));
  if (!(await save({ delivery: claimed }, stored.version))) return;

  const changes = await send(depute, job, run).then(
    (to): Partial<Run> => ({ delivery: { ...claimed, status: "delivered", to, error: null } }),
    async (cause): Promise<Partial<Run>> => {
      const error = depute.mask(messageOf(cause));
      const status = claimed.attempts < MAX_ATTEMPTS ? "pending" : "failed";
      const note = `The work succeeded. Attempt ${claimed.attempts} of ${MAX_ATTEMPTS} to deliver it failed: ${error}`;
      const error_report = await writeErrorReport(depute, job, run, "delivery", note);
      return { delivery: { ...claimed, status, error }, error_report };
    },
  );
  await save(changes, stored.version + 1);
}

/** Resolves with where it went. */
async function send(depute: Depute, job: Job, run: Run): Promise<string> {
  const { result, task_id } = await (await depute.task(run.task_id ?? "")).status();
  const text = depute.mask(result ?? "");
  const to = destinationOf(job.deliver, depute.settings);
  if (to.kind !== "message") {
    const { path, isFolder } = to.kind === "file" ? to : { path: `reports/cron/${job.id}`, isFolder: true };
    return writeReport(reportRoot(depute), isFolder ? posix.join(path, fileNameOf(run)) : path, `${text.trimEnd()}\n`);
  }
  const signal = AbortSignal.timeout(SEND_TIMEOUT_MS);
  const post = (message: string) => postMessage(depute.settings, { target: to.target, text: message, signal });
  await post(text).catch((error) => {
    if (!hasCode(error, "invalid_input") || text.length <= EXCERPT_CHARS) throw error;
    return post(`${text.slice(0, EXCERPT_CHARS)}…\n\nThe whole answer: depute wait ${task_id}`);
  });
  return to.target;
}
