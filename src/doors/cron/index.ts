import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { DeputeError } from "../../core/errors.ts";
import type { Depute } from "../../library/api.ts";
import { findJob } from "../../library/cron/jobs.ts";
import { claimNow } from "../../library/cron/slots.ts";
import { clearHeartbeat, HEARTBEAT_MS, recordHeartbeat } from "../../library/cron/status.ts";
import type { Job, Run } from "../../library/cron/types.ts";
import type { Door } from "../server/door.ts";
import { claim, finishRun, readRun } from "./runs.ts";
import { Scheduler } from "./scheduler.ts";

/** Another process may add a job at any time, so the server asks the index of due times this often. */
const POLL_MS = 500;

interface TickOptions {
  /** The clock. Default: `Date.now`. */
  readonly now?: () => number;
  /** Ends the waiting. The next scheduler finishes the runs. */
  readonly signal?: AbortSignal;
}

/** One pass: finishes what a dead scheduler left, fires what is due, and resolves with those runs once they end. */
export async function tick(depute: Depute, { now = Date.now, signal }: TickOptions = {}): Promise<Run[]> {
  const runs: Run[] = [];
  const faults: unknown[] = [];
  const scheduler = new Scheduler(
    { depute, now, signal },
    { onRun: (run) => runs.push(run), onFault: (error) => faults.push(error) },
  );
  await recordHeartbeat(depute.records, "tick", now());
  await scheduler.recover({ leaveLive: true });
  await scheduler.fireDue();
  await scheduler.idle();
  if (faults.length > 0) throw faults[0];
  return runs;
}

/** Runs a job now and waits. It is `skipped` while another run is going, or after a success in this window unless forced. */
export async function runNow(
  depute: Depute,
  job: Job | string,
  { force = false, now = Date.now, signal }: TickOptions & { readonly force?: boolean } = {},
): Promise<Run> {
  const context = { depute, now, signal };
  const { id, active_run_id } = await findJob(depute.records, typeof job === "string" ? job : job.id);
  if (active_run_id && (await isAbandoned(depute, active_run_id))) await finishRun(context, active_run_id);
  const [run] = await claim(context, id, (current) => claimNow(current, now(), force));
  if (!run) throw new DeputeError("conflict", `Job ${id} has just been removed.`);
  return finishRun(context, run.run_id);
}

async function isAbandoned(depute: Depute, runId: string): Promise<boolean> {
  const { task_id } = (await readRun(depute, runId)).value.run;
  if (!task_id) return true;
  const { orphaned, ended_at } = await (await depute.task(task_id)).status();
  return orphaned || ended_at !== null;
}

/** Fires jobs until it is stopped. Returns the way to stop it. */
export function startScheduler({ depute, log }: Pick<Door, "depute" | "log">): () => Promise<void> {
  const stopping = new AbortController();
  const { signal } = stopping;
  setMaxListeners(0, signal);
  const onFault = (error: unknown) => log("error", "cron scheduler fault", { error });
  const onRun = ({ run_id, task_id, status, error, reason, delivery }: Run) =>
    log(error || delivery?.error ? "warn" : "info", `cron run ${status}`, { run_id, task_id, error, reason, delivery });
  const scheduler = new Scheduler({ depute, now: Date.now, signal }, { onRun, onFault });

  async function loop(): Promise<void> {
    for (let beatAt = 0; !signal.aborted; await sleep(POLL_MS, undefined, { signal }).catch(() => {})) {
      if (Math.abs(Date.now() - beatAt) >= HEARTBEAT_MS) {
        beatAt = Date.now();
        await recordHeartbeat(depute.records, "serve", beatAt).catch(onFault);
      }
      await scheduler.recover({ leaveLive: false }).catch(onFault);
      await scheduler.fireDue().catch(onFault);
    }
  }
  const looping = loop();
  return async () => {
    stopping.abort();
    await looping;
    await scheduler.idle();
    await clearHeartbeat(depute.records).catch(onFault);
  };
}
