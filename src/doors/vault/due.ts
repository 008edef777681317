import { invalidInput } from "../../core/errors.ts";
import { remembered } from "../../core/remembered.ts";
import { oneLine } from "../../core/text.ts";
import { DAY, hostZone, wallTime } from "../../library/cron/zone.ts";

const MINUTE = 60_000;
const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const WEEKDAYS = "sun mon tue wed thu fri sat".split(" ");
const MONTH = String.raw`\b(?<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?`;
const DAY_OF_MONTH = String.raw`\b(?<day>\d\d?)(?:st|nd|rd|th)?\b(?!:\d| ?[ap]m\b)`;
const YEAR = String.raw`(?:[, -]+(?<year>\d{4})\b)?`;

const DATES = [
  /\b(?<year>\d{4})[-/.年](?<month>\d\d?)[-/.月](?<day>\d\d?)(?!\d)T?/i,
  /(?<![\w./])(?<first>\d\d?)[-/.](?<second>\d\d?)[-/.](?<year>\d{4}|\d\d)\b/,
  new RegExp(`(?<![\\d:])${DAY_OF_MONTH}(?: of |\\. |[ -])${MONTH}${YEAR}`, "i"),
  new RegExp(`${MONTH} ${DAY_OF_MONTH}${YEAR}`, "i"),
  new RegExp(`${MONTH},? (?<year>\\d{4})\\b`, "i"),
  /(?<![\w./])(?<first>\d\d?)\/(?<second>\d\d?)\b/,
];
const NAMED_DAY =
  /\b(?:(?<near>today|tonight|tomorrow|yesterday)|(?<next>next )?(?<weekday>(?:sun|mon|tues|wednes|thurs|fri|satur)day)|in (?<count>\d{1,4}) (?<unit>day|week)s?)\b|^(?:by )?(?:eod|cob|end of (?:the )?day)$/i;
const TIME =
  /(?<![\w:+-])(?:(?<hour>\d\d?)(?=:\d\d|(?:\.\d\d)? ?[ap]\.?m\b)(?:[:.](?<minute>\d\d))?(?::(?<second>\d\d)(?:\.\d+)?)?(?: ?(?<half>[ap])\.?m\b\.?)?|(?<word>noon|midnight)\b)/i;
const OFFSET = /^(?:UTC|GMT)? ?([+-])(\d\d?):?(\d\d)?\b/i;
const ZONE_NAME = /^(?:[A-Z][a-z]+(?:\/[\w+-]+)+|[A-Z]{1,3}T|UTC|Z|AoE|utc|gmt|[ecmp][sd]t)\b/;

/** People write EST all year round, so an abbreviation stands for its region's clock. */
const REGIONS: Readonly<Record<string, string>> = {
  "Z UTC GMT": "UTC",
  "ET EST EDT": "America/New_York",
  "CT CDT": "America/Chicago",
  "MT MST MDT": "America/Denver",
  "PT PST PDT": "America/Los_Angeles",
  "CET CEST": "Europe/Paris",
  "EET EEST": "Europe/Athens",
  BST: "Europe/London",
  JST: "Asia/Tokyo",
  KST: "Asia/Seoul",
  "SGT HKT": "Asia/Singapore",
  "AEST AEDT": "Australia/Sydney",
  AOE: "Etc/GMT+12",
};

type Fields = Readonly<Record<string, string | undefined>>;

function offsetIn(text: string): number | undefined {
  const [, sign, hours, minutes = 0] = OFFSET.exec(text) ?? [];
  return sign ? Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * MINUTE : undefined;
}

const thisHost = remembered(hostZone);
const offsetOf = remembered((key) => {
  const [instant, zone = ""] = key.split(" ");
  return wallTime(zone || thisHost(""), Number(instant)) - Number(instant);
});

const offsetAt = (instant: number, timeZone = ""): number => offsetOf(`${instant} ${timeZone}`);

/** Days and clock times are held as if they were UTC, until the zone is applied. */
function calendarDay({ year, month = "", day, first, second }: Fields, today: () => number): number {
  if (first && second) {
    const [a, b] = [Number(first), Number(second)];
    if (a <= 12 && b <= 12 && a !== b) throw new Error("is ambiguous: the day or the month could come first");
    return calendarDay({ year, month: a > 12 ? second : first, day: a > 12 ? first : second }, today);
  }
  const index = /^\d/.test(month) ? Number(month) - 1 : MONTHS.indexOf(month.slice(0, 3).toLowerCase());
  const years = year
    ? [Number(year.padStart(4, "20"))]
    : [-1, 0, 1].map((step) => new Date(today()).getUTCFullYear() + step);
  const [nearest] = years
    .map((one) => (day ? Date.UTC(one, index, Number(day)) : Date.UTC(one, index + 1, 0)))
    .filter((date) => new Date(date).getUTCMonth() === index)
    .sort((a, b) => Math.abs(a - today()) - Math.abs(b - today()));
  if (nearest === undefined) throw new Error("names a day that does not exist");
  return nearest;
}

function namedDay({ near = "", next, weekday, count, unit = "" }: Fields, today: number): number {
  if (next) throw new Error("is ambiguous: it could be in this week or the one after");
  if (count) return today + Number(count) * (/week/i.test(unit) ? 7 : 1) * DAY;
  if (!weekday) return today + ({ tomorrow: DAY, yesterday: -DAY }[near.toLowerCase()] ?? 0);
  return today + ((WEEKDAYS.indexOf(weekday.slice(0, 3).toLowerCase()) - new Date(today).getUTCDay() + 7) % 7) * DAY;
}

function timeOfDay({ hour, minute = "0", second = "0", half, word = "" }: Fields): number {
  if (!hour) return /noon/i.test(word) ? DAY / 2 : DAY - 1;
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  const time = (hours * 60 + Number(minute)) * MINUTE + Number(second) * 1000;
  if (time > DAY || Number(minute) > 59 || (half && Number(hour) > 12))
    throw new Error("names a time that does not exist");
  return time;
}

function zoneIn(text: string): string | undefined {
  const [name] = ZONE_NAME.exec(text) ?? [];
  if (!name || name.includes("/")) return name;
  const region = Object.keys(REGIONS).find((names) => names.split(" ").includes(name.toUpperCase()));
  if (!region) throw new Error(`has the zone ${name}, which is unknown or is used in several places`);
  return REGIONS[region];
}

function read(text: string, timezone: string | undefined, now: number): number {
  const today = () => Math.floor((now + offsetAt(now, timezone)) / DAY) * DAY;
  const dated = DATES.reduce<RegExpExecArray | null>((found, form) => found ?? form.exec(text), null);
  const date = dated ?? NAMED_DAY.exec(text);
  if (!date) return Number.NaN;
  const day = dated ? calendarDay(date.groups ?? {}, today) : namedDay(date.groups ?? {}, today());

  const rest = text.replace(date[0], " ");
  const time = TIME.exec(rest);
  const tail = rest.slice(time ? time.index + time[0].length : date.index).replace(/^(?:[ ,(]|EOD|COB)+/, "");
  const local = day + timeOfDay(time?.groups ?? {});
  // After a bare date, "-5" is more likely the end of a range than an offset.
  const offset = time || /^[a-z]/i.test(tail) ? offsetIn(tail) : undefined;
  if (offset !== undefined) return local - offset;
  const zone = zoneIn(tail) ?? timezone;
  return local - offsetAt(local - offsetAt(local, zone), zone);
}

/**
 * A brief's deadline in epoch milliseconds, or NaN for an event such as "Before launch". A bare date is the end of that
 * day. "Friday" and a date without a year are read from `now`, so give it the time when the brief was written.
 */
export function parseDue(
  text: string,
  { timezone, now }: { readonly timezone?: string | undefined; readonly now: number | Date },
): number {
  const line = oneLine(text, 200);
  const bare = line
    .normalize("NFKC")
    .replace(/\p{Pd}|−/gu, "-")
    .replace(/[*`"'[\]]|(?<![a-z])_|_(?![a-z])/gi, "");
  try {
    return read(bare.trim(), timezone, Number(now));
  } catch (error) {
    const cause = error instanceof RangeError ? "is in an unknown time zone" : (error as Error).message;
    const next = "Write it like 2027-01-31 or 2027-01-31 17:00 Europe/Paris.";
    throw invalidInput(`The due date ${JSON.stringify(line)} ${cause}. ${next}`);
  }
}
