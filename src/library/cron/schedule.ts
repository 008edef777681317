import { Cron } from "croner";
import { DeputeError, messageOf } from "../../core/errors.ts";
import { millisecondsOf } from "../duration.ts";
import { DAY, hostZone, localTime, offsetAt, requireZone, timeOf, timesOf, wallTime } from "./zone.ts";

/** Times are epoch milliseconds. */
type Timing =
  | { readonly kind: "cron"; readonly expr: string }
  | { readonly kind: "interval"; readonly everyMs: number; readonly from: number }
  | { readonly kind: "once"; readonly at: number };

export type Schedule = Timing & { readonly timezone: string; readonly display: string };

const HOUR = 3_600_000;
const LONGEST = 3660 * DAY;
const FORMS = 'Use five cron fields ("0 9 * * 1,4"), "every 30m", "in 2h" or a time such as 2030-03-04T09:00.';
const ISO_TIME = /^(\d{4}-\d\d-\d\d)[t ](\d\d?:\d\d)(:\d\d(?:\.\d+)?)? ?(z|utc|[+-]\d\d(?::?\d\d)?)?$/;

const NICKNAMES = new Map([
  ["@hourly", "0 * * * *"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@weekly", "0 0 * * 0"],
  ["@monthly", "0 0 1 * *"],
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
]);

/** Without a `timezone`, the host's is taken. The schedule keeps it, whatever the host does later. */
export function parseSchedule(text: string, options: { timezone?: string | null; now?: number } = {}): Schedule {
  const { now = Date.now() } = options;
  const timezone = requireZone(options.timezone ?? hostZone());
  const words = text.trim().replace(/\s+/g, " ").toLowerCase();
  if (words.length > 500) throw new DeputeError("invalid_input", `The schedule is over 500 characters. ${FORMS}`);
  try {
    const timing = timingOf(words, timezone, now);
    const display = timing.kind === "once" ? `once at ${localTime(timezone, timing.at)}` : words;
    const schedule = { ...timing, timezone, display };
    if (nextSlot(schedule, now) !== null) return schedule;
    if (timing.kind === "cron") throw new Error("It can never fire: no date fits its day and month.");
    throw new Error(`It lies in the past: it is now ${localTime(timezone, now)} in ${timezone}.`);
  } catch (error) {
    const cause = messageOf(error).replace(/^CronPattern: /, "");
    throw new DeputeError("invalid_input", `The schedule ${JSON.stringify(text)} cannot be used. ${cause}`);
  }
}

function timingOf(words: string, zone: string, now: number): Timing {
  if (words.startsWith("every ")) {
    return { kind: "interval", everyMs: durationOf(words.slice(6).replace(/^(?=\D)/, "1")), from: now };
  }
  if (/^(in )?[\d.]+ ?[a-z]/.test(words)) return { kind: "once", at: now + durationOf(words.replace(/^in /, "")) };
  if (/^\d{4}-/.test(words)) return { kind: "once", at: instantOf(words, zone) };
  const expr = NICKNAMES.get(words) ?? words;
  const fields = expr.split(" ").length;
  if (fields === 5) return { kind: "cron", expr };
  if (/^\d\d?[/.-]\d\d?[/.-]\d+/.test(words)) {
    throw new Error("Its order of day and month is ambiguous. Write the date as YYYY-MM-DD, then the time.");
  }
  throw new Error(fields > 2 && /^[\d*]/.test(words) ? `It has ${fields} fields. ${FORMS}` : FORMS);
}

function durationOf(text: string): number {
  const ms = millisecondsOf(text);
  if (Number.isNaN(ms)) throw new Error(FORMS);
  if (ms < 1000 || ms > LONGEST) throw new Error("A duration must lie between one second and ten years.");
  return Math.round(ms);
}

function instantOf(words: string, zone: string): number {
  const [, date, time, seconds = "", offset] = ISO_TIME.exec(words) ?? [];
  if (!time) throw new Error("A date needs a time of day, on the 24-hour clock, as in 2030-03-04T09:00.");
  const reading = `${date}T${time.padStart(5, "0")}${seconds}`;
  const wall = Date.parse(`${reading}Z`);
  const suffix =
    offset
      ?.replace(/^(z|utc)$/, "+00")
      .replace(":", "")
      .padEnd(5, "0") ?? "Z";
  const at = Date.parse(reading + suffix);
  // Date.parse takes 30 February for a day in March.
  if (Number.isNaN(at) || !new Date(wall).toISOString().startsWith(`${date}`)) {
    throw new Error("There is no such date and time.");
  }
  if (offset) return at;
  const [first, second] = timesOf(zone, wall);
  if (first === undefined) throw new Error(`The clocks in ${zone} skip that time. Choose another.`);
  if (second === undefined) return first;
  const offsets = `${offsetAt(zone, first)} or ${offsetAt(zone, second)}`;
  throw new Error(`It is ambiguous: the clocks in ${zone} show that time twice. Add ${offsets}.`);
}

/** The first slot later than `after`, or `null` when there is none. */
export function nextSlot(schedule: Schedule, after: number): number | null {
  const { timezone } = schedule;
  if (schedule.kind === "once") return schedule.at > after ? schedule.at : null;
  if (schedule.kind === "cron") {
    return new Cron(schedule.expr, { timezone, mode: "5-part" }).nextRun(new Date(after))?.getTime() ?? null;
  }
  const { from, everyMs } = schedule;
  const passed = Math.floor((after - from) / everyMs);
  if (everyMs % DAY !== 0) return from + Math.max(1, passed + 1) * everyMs;
  // Whole days keep their time of day. Otherwise a 25-hour day could hold two slots, and a 23-hour day none.
  for (let count = Math.max(1, passed); ; count++) {
    const slot = timeOf(timezone, wallTime(timezone, from) + count * everyMs);
    if (slot > after) return slot;
  }
}

function firesAtMostDaily(schedule: Schedule): boolean {
  if (schedule.kind === "cron") return /^\d+ \d+ /.test(schedule.expr);
  return schedule.kind === "once" || schedule.everyMs === DAY || schedule.everyMs >= DAY + HOUR;
}

/** Searches by `nextSlot`, so that the two agree when the clocks change. */
function latestSlot(schedule: Schedule, at: number): number | null {
  const hasSlotAfter = (time: number) => (nextSlot(schedule, time) ?? Number.POSITIVE_INFINITY) <= at;
  let span = 1000;
  for (; !hasSlotAfter(at - span); span *= 8) if (span > LONGEST) return null;
  let [early, late] = [at - span, at];
  // No two slots are less than a second apart.
  while (late - early > 1000) {
    const middle = Math.floor((early + late) / 2);
    if (hasSlotAfter(middle)) early = middle;
    else late = middle;
  }
  return nextSlot(schedule, early);
}

/** Names the stretch of time around `at` in which the job may succeed once: a day in its zone, or slot to slot. */
export function windowOf(schedule: Schedule, at: number): string {
  if (firesAtMostDaily(schedule)) return localTime(schedule.timezone, at).slice(0, 10);
  const slot = latestSlot(schedule, at);
  return slot === null ? "before the first slot" : new Date(slot).toISOString();
}
