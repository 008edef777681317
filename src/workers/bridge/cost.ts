import type { Charge } from "../../core/model.ts";
import type { Snapshot } from "./notes.ts";

function byModel(snapshot: Snapshot) {
  const rows = snapshot.perModelBreakdown?.length ? snapshot.perModelBreakdown : [snapshot];
  // A host with no price, as for a mixture of agents, may report 0.
  const isUnpriced = snapshot.costSource === "none" || (snapshot.billingProvider === "moa" && !snapshot.costSource);
  return rows.map((row) => ({
    model: row.model ?? "unknown",
    provider: row.provider ?? snapshot.provider ?? "bridge",
    promptTokens: row.promptTokens ?? 0,
    completionTokens: row.completionTokens ?? 0,
    usd: isUnpriced && !row.estimatedUsd ? null : row.estimatedUsd,
  }));
}

/** What was spent between two snapshots, which are cumulative over a session. */
export function chargesSince(earlier: Snapshot | null | undefined, now: Snapshot | null): Charge[] {
  const before = earlier ? byModel(earlier) : [];
  return (now ? byModel(now) : []).map(({ model, provider, promptTokens, completionTokens, usd }) => {
    const paid = before.find((row) => row.model === model && row.provider === provider);
    const usage = {
      promptTokens: Math.max(0, promptTokens - (paid?.promptTokens ?? 0)),
      completionTokens: Math.max(0, completionTokens - (paid?.completionTokens ?? 0)),
    };
    return { model, provider, usage, usd: usd === null ? null : Math.max(0, usd - (paid?.usd ?? 0)) };
  });
}
