import type { Charge } from "../core/model.ts";

/** What an outside worker says that it has spent on one model. */
export type Spend = {
  readonly model: string;
  readonly provider: string;
  readonly requests?: number;
  readonly promptTokens: number;
  readonly completionTokens: number;
  readonly estimatedUsd: number | null;
};

/** The charges for `now`, less what was `paid` of it where it is a session's running total. */
export const chargesFor = (now: readonly Spend[], paid: readonly Spend[] = []): Charge[] =>
  now.map((spend) => {
    const { model, provider, estimatedUsd } = spend;
    const before = paid.find((row) => row.model === model && row.provider === provider);
    const added = (field: Exclude<keyof Spend, "model" | "provider">) =>
      Math.max(0, (spend[field] ?? 0) - (before?.[field] ?? 0));
    return {
      model,
      provider,
      usage: { promptTokens: added("promptTokens"), completionTokens: added("completionTokens") },
      usd: estimatedUsd === null ? null : added("estimatedUsd"),
      requests: added("requests") || undefined,
    };
  });
