import type { Facts } from "../../brief/route.ts";
import { type Options, usageError, type Values } from "../command.ts";
import { secondsOf } from "../quantities.ts";

export const FACT_OPTIONS = {
  every: { value: "SCHEDULE", help: "It recurs: a cron expression, or an interval such as 30m" },
  expect: { value: "DURATION", help: "How long it should take" },
  now: { help: "You need the result now" },
  interactive: { help: "It needs back-and-forth" },
} as const satisfies Options;

export function factsOf({ every, expect, now, interactive }: Values<typeof FACT_OPTIONS>): Facts {
  if (every?.trim() === "") throw usageError('--every needs a schedule, such as "0 9 * * 1" or 30m.');
  return {
    recurring: every !== undefined,
    expectedSeconds: expect === undefined ? undefined : secondsOf("--expect", expect),
    neededNow: now,
    interactive,
  };
}
