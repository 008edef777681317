import fc from "fast-check";
import { expect, test } from "vitest";
import { nextSlot, parseSchedule, windowOf } from "../../src/library/cron/schedule.ts";

const NEW_YORK = "America/New_York";
const NOW = "2027-01-02T12:00Z";
const parse = (text, timezone = NEW_YORK, now = NOW) => parseSchedule(text, { timezone, now: Date.parse(now) });

function slots(schedule, after, count) {
  const slot = count > 0 ? nextSlot(schedule, after) : null;
  return slot === null ? [] : [slot, ...slots(schedule, slot, count - 1)];
}

test.each([
  ["0 9 * * 1,4", NOW, "01-04T14:00 01-07T14:00 01-11T14:00"],
  [" 0\t9 * *  MON,thu\r\n", NOW, "01-04T14:00 01-07T14:00 01-11T14:00"],
  ["@daily", NOW, "01-03T05:00 01-04T05:00 01-05T05:00"],
  ["Every 1h30m", NOW, "01-02T13:30 01-02T15:00 01-02T16:30"],
  ["every hour", NOW, "01-02T13:00 01-02T14:00 01-02T15:00"],
  ["in 30 minutes", NOW, "01-02T12:30"],
  ["30m", NOW, "01-02T12:30"],
  ["2027-07-01 9:00", NOW, "07-01T13:00"],
  ["2027-07-01T09:00:00.000Z", NOW, "07-01T09:00"],
  ["2027-07-01T09:00+05:30", NOW, "07-01T03:30"],
  ["2027-11-07T01:30-05", NOW, "11-07T06:30"],
  ["30 2 * * *", "2027-03-13T00:00Z", "03-13T07:30 03-14T07:00 03-15T06:30"],
  ["30 1 * * *", "2027-11-06T00:00Z", "11-06T05:30 11-07T05:30 11-08T06:30"],
  ["*/15 * * * *", "2027-11-07T05:40Z", "11-07T05:45 11-07T06:00 11-07T06:15"],
  ["every 1d", "2027-11-06T04:30Z", "11-07T04:30 11-08T05:30 11-09T05:30"],
])("%j in New York, after %s, fires at %s", (text, now, expected) => {
  const stored = JSON.parse(JSON.stringify(parse(text, NEW_YORK, now)));
  const times = slots(stored, Date.parse(now), 3).map((at) => new Date(at).toISOString().slice(5, 16));
  expect(times.join(" ")).toBe(expected);
});

test.each([
  ["", /five cron fields/],
  ["every monday", /five cron fields/],
  ["every 30", /five cron fields/],
  ["every 0m", /one second/],
  ["0 0 9 * * 1", /6 fields/],
  ["61 * * * *", /minute: 61/],
  ["0 0 30 2 *", /never fire/],
  ["2020-01-01T09:00", /past/],
  ["2027-02-30T09:00", /no such date/],
  ["2027-03-04", /time of day/],
  ["03/04/2027 09:00", /ambiguous/],
  ["2027-11-07T01:30", /ambiguous.*-04:00 or -05:00/],
  ["2027-03-14T02:30", /skip/],
])("%j is refused with the cause", (text, cause) => expect(() => parse(text)).toThrow(cause));

test("a zone must name one place", () => {
  expect(() => parse("30m", "Europe/Warsw")).toThrow(/no time zone named/);
  expect(() => parse("30m", "BST")).toThrow(/ambiguous/);
  expect(parse("30m", " europe/warsaw ").timezone).toBe("Europe/Warsaw");
});

test("a daily job's window is the calendar day in its own zone", () => {
  const schedule = parse("0 9 * * 1,4", "Asia/Tokyo");
  expect(windowOf(schedule, Date.parse("2027-01-03T14:59Z"))).toBe("2027-01-03");
  expect(windowOf(schedule, Date.parse("2027-01-03T15:00Z"))).toBe("2027-01-04");
});

test("any text gives a schedule with a slot to come, or a refusal", () => {
  const field = fc.stringMatching(/^[*\d,/#lw-]{1,3}$/);
  const fields = fc.array(field, { minLength: 5, maxLength: 5 }).map((all) => all.join(" "));
  const outcome = (text) => {
    try {
      return nextSlot(parse(text), Date.parse(NOW)) > Date.parse(NOW);
    } catch (error) {
      return error.code === "invalid_input";
    }
  };
  fc.assert(fc.property(fc.oneof(fc.string(), fields), outcome), { seed: 1, numRuns: 300 });
});

test("around a change of the clocks, slots agree from any starting point and each has its own window", () => {
  const change = fc.constantFrom(
    [NEW_YORK, "2027-03-14T07:00Z"],
    [NEW_YORK, "2027-11-07T06:00Z"],
    ["Europe/Warsaw", "2027-10-31T01:00Z"],
    ["Australia/Lord_Howe", "2027-04-03T15:00Z"],
    ["America/Santiago", "2027-09-05T04:00Z"],
  );
  const text = fc.constantFrom(
    ...["30 2 * * *", "30 1 * * *", "0 0 * * *", "*/15 * * * *", "30 * * * *", "30 1,2 * * *", "every 1d", "every 45m"],
  );
  fc.assert(
    fc.property(change, text, fc.integer({ min: 1, max: 200 }), fc.nat(99), ([zone, at], text, minutes, percent) => {
      const now = Date.parse(at) - minutes * 60_000;
      const schedule = parseSchedule(text, { timezone: zone, now });
      const [first, second, third] = slots(schedule, now, 3);
      const between = Math.floor(first + ((second - first) * percent) / 100);
      expect(now < first && first < second && second < third).toBe(true);
      expect(nextSlot(schedule, between)).toBe(second);
      expect(new Set([first, second, third].map((slot) => windowOf(schedule, slot))).size).toBe(3);
      if (second - first < 7_200_000) expect(windowOf(schedule, between)).toBe(windowOf(schedule, first));
    }),
    { seed: 1, numRuns: 200 },
  );
});
