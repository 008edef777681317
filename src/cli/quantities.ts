import { millisecondsOf } from "../library/duration.ts";
import { usageError } from "./command.ts";

const NUMBER = /^(\d+(\.\d+)?|\.\d+)$/;

const numberOf = (text: string) => (NUMBER.test(text) ? Number(text) : Number.NaN);

/** `90s`, `10m`, `1h30m`, or a bare number of seconds. */
export function secondsOf(option: string, given: string): number {
  const text = given.trim().toLowerCase();
  const seconds = NUMBER.test(text) ? Number(text) : millisecondsOf(text) / 1000;
  if (Number.isFinite(seconds)) return seconds;
  throw usageError(`${option} needs a duration such as 90s, 10m or 1h30m, not "${given}".`);
}

export function dollarsOf(option: string, given: string): number {
  const usd = numberOf(given.trim().replace(/^\$/, ""));
  if (Number.isFinite(usd)) return usd;
  throw usageError(`${option} needs an amount such as 2 or 0.50, not "${given}".`);
}
