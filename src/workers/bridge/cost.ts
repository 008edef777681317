import type { Charge } from "../../core/model.ts";
import { chargesFor, type Spend } from "../spend.ts";
import type { Snapshot } from "./notes.ts";

function byModel(snapshot: Snapshot | null | undefined): Spend[] {
  if (!snapshot) return [];
  const rows = snapshot.perModelBreakdown?.length ? snapshot.perModelBreakdown : [snapshot];
  // A host with no price, as for a mixture of agents, may report 0.
  const isUnpriced = snapshot.costSource === "none" || (snapshot.billingProvider === "moa" && !snapshot.costSource);
  return rows.map((row) => ({
    model: row.model ?? "unknown",
    provider: row.provider ?? snapshot.provider ?? "bridge",
    requests: row.requests ?? 0,
    promptTokens: row.promptTokens ?? 0,
    completionTokens: row.completionTokens ?? 0,
    estimatedUsd: isUnpriced && !row.estimatedUsd ? null : row.estimatedUsd,
  }));
}

/** What was spent between two snapshots, which are cumulative over a session. */
export const chargesSince = (earlier: Snapshot | null | undefined, now: Snapshot | null): Charge[] =>
  chargesFor(byModel(now), byModel(earlier));
