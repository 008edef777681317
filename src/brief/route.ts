export const TRANSPORTS = ["subprocess", "gateway", "vault", "cron"] as const;
export type Transport = (typeof TRANSPORTS)[number];

/** The longest that a caller should be blocked on one task. */
export const SUBPROCESS_SECONDS = 120;

export interface Facts {
  readonly recurring?: boolean;
  readonly expectedSeconds?: number;
  readonly neededNow?: boolean;
  readonly interactive?: boolean;
}

export interface Route {
  readonly transport: Transport;
  readonly reason: string;
}

/** Which transport fits a task. The first question answered with yes decides. */
export function route({ recurring, expectedSeconds, neededNow, interactive }: Facts): Route {
  if (recurring) return { transport: "cron", reason: "It recurs on a schedule, so a scheduler should start it." };
  const isShort = expectedSeconds !== undefined && expectedSeconds < SUBPROCESS_SECONDS;
  if (isShort && neededNow) {
    return { transport: "subprocess", reason: "It takes under two minutes, and you need the result now." };
  }
  if (interactive) {
    return { transport: "gateway", reason: "It needs back-and-forth, and a server keeps the session between turns." };
  }
  const why = neededNow ? "It may take two minutes or more, too long to block on" : "Nobody is waiting for it";
  return { transport: "vault", reason: `${why}, and it needs no back-and-forth. A brief on disk outlives both sides.` };
}
