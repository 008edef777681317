import { type Amount, amountAt, type Bid, type Grant, grantFor } from "../../core/budget.ts";
import type { Tally } from "../../core/store.ts";
import type { Database } from "./database.ts";

/** Both run inside a transaction. */
export function reserve(db: Database, taskId: string, rootId: string, bid: Bid): Grant {
  const { tokens, usd } = bid.budget;
  db.run("INSERT OR IGNORE INTO budgets VALUES (?, ?, ?)", rootId, tokens || null, usd || null);
  db.run("DELETE FROM holds WHERE task_id = ?", taskId);
  const left = db.get<Record<keyof Amount, number | null>>("SELECT tokens, usd FROM budgets WHERE root_id = ?", rootId);
  // A hold counts only under the lease that made it, so a crash or a failed request frees it.
  const held = db.get<Amount>(
    `SELECT total(tokens) AS tokens, total(usd) AS usd FROM holds JOIN tasks ON id = task_id
     WHERE holds.root_id = ? AND phase = 'leased' AND tasks.epoch = holds.epoch`,
    rootId,
  );
  const remaining = { tokens: left?.tokens ?? Infinity, usd: left?.usd ?? Infinity };
  const grant = grantFor(bid, remaining, held ?? { tokens: 0, usd: 0 });
  if (typeof grant !== "number") return grant;
  const hold = amountAt(bid, grant);
  db.run("INSERT INTO holds SELECT id, root_id, epoch, ?, ? FROM tasks WHERE id = ?", hold.tokens, hold.usd, taskId);
  return grant;
}

export function spend(db: Database, taskId: string, spent: NonNullable<Tally["spent"]>): void {
  db.run(
    `UPDATE budgets SET tokens = budgets.tokens - coalesce(?, holds.tokens), usd = budgets.usd - coalesce(?, holds.usd)
     FROM holds WHERE holds.task_id = ? AND budgets.root_id = holds.root_id`,
    spent.tokens,
    spent.usd,
    taskId,
  );
  db.run("DELETE FROM holds WHERE task_id = ?", taskId);
}
