/** Ids are not secrets, so they can do without loading node:crypto. */
const hex = (digits: number): string =>
  Math.floor(Math.random() * 16 ** digits)
    .toString(16)
    .padStart(digits, "0");

export const newId = (): string => hex(8) + hex(8);

/** Starts as Hermes's do, `YYYYMMDD_HHMMSS_`, with more random digits: a thousand may start in one second. */
export function newSessionId(): string {
  const stamp = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "_");
  return `${stamp}_${hex(12)}`;
}
