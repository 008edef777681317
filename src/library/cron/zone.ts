import { DeputeError } from "../../core/errors.ts";

export const DAY = 86_400_000;

const clocks = new Map<string, Intl.DateTimeFormat>();

function clockIn(timeZone: string): Intl.DateTimeFormat {
  const clock = clocks.get(timeZone) ?? new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  clocks.set(timeZone, clock);
  return clock;
}

function isKnown(zone: string): boolean {
  try {
    return Boolean(clockIn(zone));
  } catch {
    return false;
  }
}

/** A host whose `TZ` names no zone keeps UTC. */
export function hostZone(): string {
  const { timeZone = "UTC" } = new Intl.DateTimeFormat().resolvedOptions();
  return isKnown(timeZone) ? timeZone : "UTC";
}

export function requireZone(given: string): string {
  const zone = given.trim();
  const advice = "Use a name such as Europe/Warsaw, America/New_York or UTC.";
  if (!isKnown(zone)) throw new DeputeError("invalid_input", `There is no time zone named "${given}". ${advice}`);
  // Intl takes BST for Bangladesh, and EST for a place with no summer time.
  if (/^(?!UTC|GMT)[a-z]{3}$|^[+-]/i.test(zone)) {
    throw new DeputeError("invalid_input", `The time zone "${zone}" is ambiguous: it names no one place. ${advice}`);
  }
  const { timeZone } = clockIn(zone).resolvedOptions();
  return timeZone.toLowerCase() === zone.toLowerCase() ? timeZone : zone;
}

/** `+09:00` as milliseconds ahead of UTC. */
const aheadBy = (offset: string) => -Date.parse(`1970-01-01T00:00${offset}`);

export const offsetAt = (zone: string, at: number): string =>
  /GMT([+-]\d\d:\d\d)/.exec(clockIn(zone).format(at))?.[1] ?? "+00:00";

/** What the zone's clocks read, as the UTC time that reads the same. */
export const wallTime = (zone: string, at: number): number => at + aheadBy(offsetAt(zone, at));

/** The times at which the zone's clocks read `wall`: none if they skip it, two if they repeat it. */
export function timesOf(zone: string, wall: number): number[] {
  const candidates = [wall - DAY, wall + DAY].map((near) => wall - aheadBy(offsetAt(zone, near)));
  return [...new Set(candidates)].filter((at) => wallTime(zone, at) === wall);
}

/** The first of a repeated time. A skipped one moves on by as much as the clocks did. */
export const timeOf = (zone: string, wall: number): number =>
  timesOf(zone, wall)[0] ?? wall - aheadBy(offsetAt(zone, wall - DAY));

/** `2027-01-04 09:00`, with seconds where there are any. */
export const localTime = (zone: string, at: number): string =>
  new Date(wallTime(zone, at)).toISOString().slice(0, 19).replace("T", " ").replace(/:00$/, "");
