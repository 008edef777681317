import type { Bid, Grant } from "../../core/budget.ts";
import type { JournalEvent, TaskEvent } from "../../core/events.ts";
import type { StoredRecord } from "../../core/records.ts";
import type { Change, Claim, Lease, NewTask, RunnerInfo, Store, Tally } from "../../core/store.ts";
import { type ExitReason, type Outcome, statusOf } from "../../core/task.ts";
import { hasRestarted, hasSteer, recoveryOf, requireTurn, roomUpTo, spawned, stopFor } from "../rules.ts";
import { reserve } from "./budgets.ts";
import { Changes } from "./changes.ts";
import { Database } from "./database.ts";
import { Journals, type Place } from "./journals.ts";
import { DESCENDANTS, SqliteReader } from "./reader.ts";
import { sqliteRecords, writeRecord } from "./records.ts";

export const openSqliteStore = async (path: string): Promise<Store> => new SqliteStore(await Database.open(path));

class SqliteStore extends SqliteReader implements Store {
  readonly records = sqliteRecords(this.db);
  readonly #changes = new Changes(this.db);
  readonly #journals = new Journals(this.db, this.#changes, (id, seq) => this.eventsAfter(id, seq));
  /** Up to this row number, the queue cannot be over its limit. */
  #roomUntil = 0;

  submit(task: NewTask, to: RunnerInfo | { offer: string }): Promise<string> {
    return this.db.write(() => {
      const earlier = task.key === undefined ? undefined : this.#journals.heads("key = ?", task.key)[0];
      if (earlier) return earlier.id;
      if (task.spec.follows)
        requireTurn(task, this.#journals.heads("session_id = ? ORDER BY n DESC LIMIT 1", task.sessionId)[0]);
      const n = this.#nextRows(1);
      this.#journals.insert(task, n, { rootId: task.id, parentId: null, rank: n, runnerId: this.#enlist(to) });
      return task.id;
    });
  }

  claim(runnerId: string, slots: number): Promise<Claim[]> {
    return this.db.write(() => {
      const queue = "phase = 'queued' AND runner_id = ? AND (stopping IS NULL) = ? ORDER BY rank, n LIMIT ?";
      const rows = [...this.rowsWhere(queue, runnerId, 0, -1), ...this.rowsWhere(queue, runnerId, 1, slots)];
      return rows.map((task) => {
        const sql = `UPDATE tasks SET phase = 'leased', epoch = epoch + 1, seen = seq, started_at = coalesce(started_at, ?)
          WHERE id = ? RETURNING epoch`;
        const epoch = this.db.all<{ epoch: number }>(sql, Date.now(), task.id)[0]?.epoch ?? 0;
        const session = task.follows ? this.#journals.heads("session_id = ? ORDER BY n", task.sessionId) : [task];
        return {
          lease: { taskId: task.id, epoch },
          task,
          journal: session.flatMap(({ id }) => this.eventsAfter(id, 0)),
        };
      });
    });
  }

  append(lease: Lease, events: readonly TaskEvent[], tally?: Tally): Promise<JournalEvent[]> {
    return this.db.write(() => this.#journals.append(lease, events, tally));
  }

  spawn(lease: Lease, callId: string, children: readonly NewTask[], background?: boolean): Promise<JournalEvent[]> {
    return this.db.write(() => {
      const parent = this.#journals.fence(lease);
      const first = this.#nextRows(children.length);
      const sql = "SELECT root_id AS rootId, id AS parentId, rank, runner_id AS runnerId FROM tasks WHERE n = ?";
      for (const place of this.db.all<Place>(sql, parent.n)) {
        for (const [index, child] of children.entries()) this.#journals.insert(child, first + index, place);
      }
      return this.#journals.appendAsHolder(parent, [spawned(callId, children, background)]);
    });
  }

  reserve(lease: Lease, bid: Bid): Promise<Grant> {
    return this.db.write(() => reserve(this.db, lease.taskId, this.#journals.fence(lease).rootId, bid));
  }

  park(lease: Lease, seq: number, children: number): Promise<boolean> {
    return this.db.write(() => {
      const head = this.#journals.fence(lease);
      if (head.seq > seq) return false;
      this.db.run("UPDATE tasks SET phase = 'parked', wake_after = ? WHERE n = ?", children, head.n);
      return true;
    });
  }

  parkBehind(lease: Lease, seq: number, taskIds: readonly string[]): Promise<boolean> {
    return this.db.write(() => {
      const head = this.#journals.fence(lease);
      const ahead = taskIds.flatMap((id) => this.#journals.unsettled(id) ?? []);
      // If one has settled since the caller looked, it must look again: that one may have failed.
      if (head.seq > seq || ahead.length < taskIds.length) return false;
      for (const { id } of ahead) this.db.run("INSERT OR IGNORE INTO waits VALUES (?, ?)", id, head.id);
      this.db.run("UPDATE tasks SET phase = 'parked', started_at = NULL WHERE n = ?", head.n);
      return true;
    });
  }

  settle(lease: Lease, seq: number, outcome: Outcome, outbox?: StoredRecord<unknown>): Promise<boolean> {
    return this.db.write(() => {
      const head = this.#journals.fence(lease);
      if (head.seq > seq) return false;
      head.phase = "settled";
      const sql = `UPDATE tasks SET phase = 'settled', runner_id = NULL, stopping = NULL, ended_at = ?,
        status = ?, confidence = ? WHERE n = ?`;
      this.db.run(sql, Date.now(), statusOf(outcome.exit_reason), outcome.report?.confidence ?? null, head.n);
      if (outbox) writeRecord(this.db, outbox);
      this.#journals.appendAsHolder(head, [{ type: "task.settled", outcome }]);
      for (const { id } of this.db.all<{ id: string }>(
        "DELETE FROM waits WHERE on_id = ? RETURNING task_id AS id",
        head.id,
      )) {
        for (const behind of this.#journals.heads("id = ? AND phase = 'parked'", id))
          this.#journals.post(behind, { type: "task.unblocked", by: head.id }, true);
      }
      const parent = this.#journals.unsettled(head.parentId);
      if (parent) {
        const countDown = "UPDATE tasks SET wake_after = wake_after - 1 WHERE n = ? RETURNING wake_after AS remaining";
        const wake = this.db.all<{ remaining: number }>(countDown, parent.n).some(({ remaining }) => remaining <= 0);
        this.#journals.post(parent, { type: "child.settled", child: head.id, reason: outcome.exit_reason }, wake);
      }
      return true;
    });
  }

  release(lease: Lease): Promise<void> {
    return this.db.write(() => this.#journals.enqueue(this.#journals.fence(lease)));
  }

  stop(taskIds: readonly string[], reason: ExitReason, why: string, since?: number): Promise<void> {
    return this.db.write(() => {
      if (since !== undefined && taskIds.some((id) => hasRestarted(this.eventsAfter(id, since)))) return;
      for (const id of taskIds) {
        const below = this.#journals.heads(`n IN (${DESCENDANTS}) AND ended_at IS NULL`, id);
        for (const head of [...this.#journals.heads("id = ? AND ended_at IS NULL", id), ...below]) {
          const stop = stopFor(head, head.id === id, reason, why);
          if (!stop) continue;
          this.db.run("UPDATE tasks SET stopping = ? WHERE n = ?", stop.reason, head.n);
          this.#journals.post(head, stop, true);
        }
      }
    });
  }

  steer(taskId: string, text: string, key?: string): Promise<boolean> {
    return this.db.write(() => {
      if (key && hasSteer(this.eventsAfter(taskId, 0), key)) return true;
      const head = this.#journals.unsettled(taskId);
      if (head) this.#journals.post(head, { type: "steer.received", text, key }, true);
      return head !== undefined;
    });
  }

  reopen(taskIds: readonly string[], runner: RunnerInfo): Promise<void> {
    return this.db.write(() => {
      this.#enlist(runner);
      const reopened = new Set<string | null>();
      for (const id of taskIds) {
        const [head] = this.#journals.heads("id = ?", id);
        if (!head) continue;
        if (head.phase === "settled") {
          this.db.run(
            "UPDATE tasks SET runner_id = ?, ended_at = NULL, status = NULL, confidence = NULL WHERE n = ?",
            runner.id,
            head.n,
          );
          this.db.run("DELETE FROM budgets WHERE root_id = ?", head.id);
          this.#journals.enqueue(head);
          this.#journals.post(head, { type: "task.resumed" });
          reopened.add(id);
        } else if (!reopened.has(head.parentId)) continue;
        // Also for a child that was already running again: its parent had ended, and so was not told.
        const parent = this.#journals.unsettled(head.parentId);
        if (parent) this.#journals.post(parent, { type: "child.resumed", child: head.id });
      }
    });
  }

  adopt(rootIds: readonly string[], runner: RunnerInfo, onlyStopping = false): Promise<void> {
    return this.db.write(() => {
      this.#enlist(runner);
      for (const rootId of rootIds) {
        const orphans = "runner_id IS NULL AND root_id = ? AND ended_at IS NULL AND (NOT ? OR stopping IS NOT NULL)";
        for (const head of this.#journals.heads(orphans, rootId, Number(onlyStopping))) {
          this.db.run("UPDATE tasks SET runner_id = ? WHERE n = ?", runner.id, head.n);
          // Parked tasks too: their timers died with the last runner.
          this.#journals.enqueue(head);
        }
      }
    });
  }

  async renew(runner: RunnerInfo): Promise<void> {
    await this.db.write(() => this.#enlist(runner));
  }

  retire(runnerId: string, how: "crashed" | "closed" | "idle"): Promise<boolean> {
    return this.db.write(() => {
      const held = this.#journals.heads("runner_id = ? AND ended_at IS NULL", runnerId);
      if (how === "idle" && held.length > 0) return false;
      for (const head of held) {
        const recovery = how === "crashed" && recoveryOf(head);
        if (head.phase === "leased") this.#journals.enqueue(head);
        if (recovery) this.#journals.post(head, recovery);
      }
      this.db.run("UPDATE tasks SET runner_id = NULL WHERE runner_id = ? AND ended_at IS NULL", runnerId);
      this.db.run("DELETE FROM runners WHERE id = ?", runnerId);
      return true;
    });
  }

  watch(listener: (change: Change) => void): () => void {
    return this.#changes.watch(listener);
  }

  close(): Promise<void> {
    this.#changes.close();
    return this.db.close();
  }

  /** Registers the runner, or finds one that makes the offer. */
  #enlist(runner: RunnerInfo | { offer: string }): string | null {
    if (!("id" in runner)) {
      return this.db.get<{ id: string }>("SELECT id FROM runners WHERE offer = ? LIMIT 1", runner.offer)?.id ?? null;
    }
    const { id, process, offer, leaseMs } = runner;
    this.db.run("INSERT OR REPLACE INTO runners VALUES (?, ?, ?, ?, ?)", id, process, offer, leaseMs, Date.now());
    return id;
  }

  /** The number of the next row. Counts the queue only when it could be full. */
  #nextRows(count: number): number {
    const last = this.db.get<{ n: number | null }>("SELECT max(n) AS n FROM tasks")?.n ?? 0;
    if (last + count > this.#roomUntil) this.#roomUntil = roomUpTo(last + count, last, this.countQueued());
    return last + 1;
  }
}
