import fc from "fast-check";
import { expect, test } from "vitest";
import { DeputeError } from "../../src/core/errors.ts";
import { parseDue } from "../../src/doors/vault/due.ts";

const due = (text, timezone = "Asia/Tokyo") => parseDue(text, { timezone, now: Date.parse("2027-01-02T20:00Z") });
const endOf = (day) => `${day}T23:59:59.999+09:00`;

test.each([
  ...[
    "2026-06-11",
    '"2026-06-11"',
    "[[2026-06-11]]",
    "2026‑06‑11",
    "2026/6/11",
    "2026-06-11 EOD",
    "2026-06-11 **(OVERDUE)**",
    "11 June 2026",
    "Thursday, 11th of June, 2026",
    "Jun. 11, 2026",
  ].map((text) => [text, endOf("2026-06-11")]),
  ["October 28", endOf("2026-10-28")],
  ["March 3", endOf("2027-03-03")],
  ["February 2028", endOf("2028-02-29")],
  ["13/02/2027", endOf("2027-02-13")],
  ["2/13/27", endOf("2027-02-13")],
  ["tomorrow", endOf("2027-01-04")],
  ["Friday", endOf("2027-01-08")],
  ["2027-03-01T09:30:00.000Z", "2027-03-01T09:30Z"],
  ["2027-03-01T09:30:00-05:00", "2027-03-01T14:30Z"],
  ["2027-03-01 17:00", "2027-03-01T08:00Z"],
  ["July 19, 2026 at 5pm PT", "2026-07-20T00:00Z"],
  ["12:30 a.m. UTC+2 on 3 March 2027", "2027-03-02T22:30Z"],
  ["2027-03-14 03:30 (America/New_York)", "2027-03-14T07:30Z"],
  ["2027-03-01 EOD UTC", "2027-03-01T23:59:59.999Z"],
])("reads %s", (text, instant) => expect(new Date(due(text))).toEqual(new Date(instant)));

test.each(["Before production deployment", "ASAP", "Before v1.2.30 ships", "Sprint 14", ""])(
  "%j is no deadline",
  (text) => expect(due(text)).toBeNaN(),
);

test.each([
  ["01/02/2027", /ambiguous/],
  ["next Friday", /ambiguous/],
  ["2027-02-30", /day that does not exist/],
  ["2027-13-01", /day that does not exist/],
  ["2027-02-03 25:00", /time that does not exist/],
  ["2027-02-03 09:00 IST", /IST/],
  ["2027-02-03 09:00 Mars/Olympus", /unknown time zone/],
])("refuses %s with the cause", (text, cause) => expect(() => due(text)).toThrow(cause));

test("a bare date ends when that day does, in any zone", () => {
  const days = fc.date({ min: new Date("2000-01-01"), max: new Date("2099-01-01"), noInvalidDate: true });
  const zones = fc.constantFrom("UTC", "America/New_York", "Asia/Kolkata", "Pacific/Auckland");
  const ends = fc.property(days, zones, (date, timeZone) => {
    const day = date.toISOString().slice(0, 10);
    const dayAt = (ms) => new Date(ms).toLocaleDateString("sv", { timeZone });
    expect(dayAt(due(day, timeZone))).toBe(day);
    expect(dayAt(due(day, timeZone) + 1)).not.toBe(day);
  });
  fc.assert(ends, { seed: 1 });
  expect(() => due("2027-01-01", "Nowhere")).toThrow(DeputeError);
});
