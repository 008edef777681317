import { hostname } from "node:os";
import { hasCode } from "../../core/errors.ts";
import type { Records } from "../../core/records.ts";
import { iso, JOB, type Job } from "./types.ts";

const SCHEDULER = "cron-scheduler";
const TICK = "tick";

export const HEARTBEAT_MS = 15_000;
/** How long after its slot a job counts as late. */
export const LATE_MS = 90_000;

interface Heartbeat {
  readonly host: string;
  readonly pid: number;
  readonly at: number;
}

export interface SchedulerStatus {
  /** A server is firing jobs. */
  readonly running: boolean;
  readonly pid: number | null;
  /** Of `cron tick`. */
  readonly last_tick_at: string | null;
  readonly jobs: number;
  readonly active_jobs: number;
  readonly next_run_at: string | null;
  /** Ids of jobs whose slot has passed unclaimed. */
  readonly overdue: readonly string[];
  /** Ids of jobs whose last run failed. */
  readonly failing: readonly string[];
  readonly message: string;
}

const ownKey = () => `${hostname()}:${process.pid}`;

export async function recordHeartbeat(records: Records, source: "serve" | "tick", at: number): Promise<void> {
  const key = source === "tick" ? TICK : ownKey();
  const version = (await records.get(SCHEDULER, key))?.version ?? 0;
  await records.put({ kind: SCHEDULER, key, value: { host: hostname(), pid: process.pid, at }, dueAt: null, version });
}

export const clearHeartbeat = (records: Records): Promise<void> => records.remove(SCHEDULER, ownKey());

function isAlive({ host, pid, at }: Heartbeat, now: number): boolean {
  if (now - at > 3 * HEARTBEAT_MS) return false;
  try {
    return host !== hostname() || process.kill(pid, 0);
  } catch (error) {
    return !hasCode(error, "ESRCH");
  }
}

export async function schedulerStatus(records: Records, { now = Date.now() } = {}): Promise<SchedulerStatus> {
  const beats = await records.list<Heartbeat>(SCHEDULER);
  const server = beats.find(({ key, value }) => key !== TICK && isAlive(value, now))?.value;
  const tick = beats.find(({ key }) => key === TICK)?.value;
  const jobs = await records.list<Job>(JOB);
  const slots = jobs.flatMap(({ dueAt }) => dueAt ?? []).sort((a, b) => a - b);
  const advice = tick
    ? `Jobs fire only when \`depute cron tick\` is called, last at ${iso(tick.at)}.`
    : "No job will fire until you start `depute serve`, or call `depute cron tick` from system cron.";
  return {
    running: server !== undefined,
    pid: server?.pid ?? null,
    last_tick_at: tick ? iso(tick.at) : null,
    jobs: jobs.length,
    active_jobs: slots.length,
    next_run_at: slots[0] === undefined ? null : iso(slots[0]),
    overdue: jobs.filter(({ dueAt }) => dueAt !== null && now - dueAt > LATE_MS).map(({ key }) => key),
    failing: jobs.filter(({ value }) => value.last_status === "error").map(({ key }) => key),
    message: server ? `The scheduler is running (pid ${server.pid}).` : `No scheduler is running. ${advice}`,
  };
}
