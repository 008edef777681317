import type { Records } from "../core/records.ts";
import { oneLine } from "../core/text.ts";
import { type Job, type Run, schedulerStatus } from "../library/cron/jobs.ts";
import { nextSlot } from "../library/cron/schedule.ts";
import { hostZone, localTime, wallTime } from "../library/cron/zone.ts";
import { EXIT } from "./exit-codes.ts";
import { columns, count, shortId } from "./format.ts";
import { note, paint } from "./output.ts";

const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

const timeIn = (zone: string, at: number) =>
  `${WEEKDAYS[new Date(wallTime(zone, at)).getUTCDay()]} ${localTime(zone, at)} ${zone}`;

/** In the job's zone and, where the clocks differ, the user's. */
export function timeView(zone: string, at: number): string {
  const here = hostZone();
  return wallTime(zone, at) === wallTime(here, at) ? timeIn(zone, at) : `${timeIn(zone, at)} (${timeIn(here, at)})`;
}

function comingSlots({ schedule, next_run_at, repeat }: Job, most: number): number[] {
  const left = Math.min(most, (repeat.times ?? Number.POSITIVE_INFINITY) - repeat.completed);
  const slots: number[] = [];
  let at = next_run_at ? Date.parse(next_run_at) : null;
  while (at !== null && slots.push(at) < left) at = nextSlot(schedule, at);
  return slots;
}

export function jobView(job: Job, slots = 1): string {
  const last = job.last_status === "error" ? `failed: ${oneLine(job.last_error ?? "", 200)}` : job.last_status;
  const rows = [
    ["  Schedule", `${oneLine(job.schedule.display)} (${job.timezone})`],
    ...comingSlots(job, slots).map((at, i) => [i === 0 ? "  Next" : "", timeView(job.timezone, at)]),
    ...(last ? [["  Last run", last]] : []),
  ];
  return `${job.job_id}  ${job.state}  ${oneLine(job.name)}\n${columns(rows)}`;
}

function detailOf({ slots, reason, error, error_report, confidence, delivery }: Run): string {
  const parts = [
    slots === null ? "many slots" : slots > 1 && count(slots, "slot"),
    reason ?? error ?? confidence,
    error_report,
    delivery && `${delivery.status}: ${delivery.error ?? delivery.to}`,
  ];
  return parts.flatMap((part) => (part ? oneLine(part, 300) : [])).join(" · ");
}

export function runsView(runs: readonly Run[]): string {
  const zone = hostZone();
  const rows = runs.map((run) => [
    run.job_id,
    localTime(zone, Date.parse(run.scheduled_at)),
    run.trigger,
    run.status,
    run.task_id ? shortId(run.task_id) : "-",
    detailOf(run),
  ]);
  return rows.length > 0 ? columns([["JOB", `TIME (${zone})`, "TRIGGER", "STATUS", "TASK", "DETAIL"], ...rows]) : "";
}

export const exitCodeOfRuns = (runs: readonly Run[]): number =>
  runs.some(({ status, delivery }) => status === "failed" || delivery?.error) ? EXIT.failed : EXIT.ok;

export async function warnIfNoScheduler(records: Records): Promise<void> {
  const { running, message } = await schedulerStatus(records);
  if (!running) note(paint("yellow", message));
}
