import { type Amount, amountAt, type Bid, type Grant, grantFor } from "../../core/budget.ts";
import type { Sql } from "./database.ts";
import type { Head } from "./transition.ts";

/** The lock on the tree's budget makes its bidders take turns. Spending is part of `append`. */
export async function reserve(tx: Sql, { id, rootId, epoch }: Head, bid: Bid): Promise<Grant> {
  const [left] = await tx.all<Record<keyof Amount, number | null>>(
    `WITH freed AS (DELETE FROM depute.holds WHERE task_id = $4)
     INSERT INTO depute.budgets VALUES ($1, $2, $3)
     ON CONFLICT (root_id) DO UPDATE SET tokens = budgets.tokens RETURNING tokens, usd`,
    ...[rootId, bid.budget.tokens || null, bid.budget.usd || null, id],
  );
  // A hold counts only under the lease that made it, so a crash or a failed request frees it.
  const [held = { tokens: 0, usd: 0 }] = await tx.all<Amount>(
    `SELECT coalesce(sum(tokens), 0) AS tokens, coalesce(sum(usd), 0) AS usd
     FROM depute.holds JOIN depute.tasks ON id = task_id
     WHERE holds.root_id = $1 AND phase = 'leased' AND tasks.epoch = holds.epoch`,
    rootId,
  );
  const grant = grantFor(bid, { tokens: left?.tokens ?? Infinity, usd: left?.usd ?? Infinity }, held);
  if (typeof grant !== "number") return grant;
  const { tokens, usd } = amountAt(bid, grant);
  await tx.all("INSERT INTO depute.holds VALUES ($1, $2, $3, $4, $5)", id, rootId, epoch, tokens, usd);
  return grant;
}
