import type { Budget } from "./task.ts";

export interface Amount {
  readonly tokens: number;
  readonly usd: number;
}

/** What one request may cost: with the shortest useful reply, and with the longest. */
export interface Bid {
  /** The tree's whole budget, which its first bid opens. */
  readonly budget: Budget;
  readonly least: Amount;
  readonly most: Amount;
}

/** How far from `least` to `most` the request may go, from 0 to 1; or that siblings' holds must end first; or no. */
export type Grant = number | "wait" | "spent";

/** `left` is Infinity where there is no limit. `held` is what siblings' requests in flight may still cost. */
export function grantFor({ least, most }: Bid, left: Amount, held: Amount): Grant {
  const units = ["tokens", "usd"] as const;
  if (units.some((unit) => left[unit] < least[unit])) return "spent";
  if (units.every((unit) => left[unit] - held[unit] >= most[unit])) return 1;
  if (held.tokens > 0) return "wait";
  const share = (unit: keyof Amount) => (left[unit] - least[unit]) / (most[unit] - least[unit]);
  return Math.min(...units.filter((unit) => left[unit] < most[unit]).map(share));
}

export const amountAt = ({ least, most }: Bid, share: number): Amount => ({
  tokens: least.tokens + share * (most.tokens - least.tokens),
  usd: least.usd + share * (most.usd - least.usd),
});
