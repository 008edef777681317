import type { Bid, Grant } from "../../core/budget.ts";
import { DeputeError } from "../../core/errors.ts";
import type { JournalEvent, TaskEvent } from "../../core/events.ts";
import { LIMITS } from "../../core/limits.ts";
import type { StoredRecord } from "../../core/records.ts";
import type { Change, Claim, Lease, NewTask, Phase, RunnerInfo, Store, Tally } from "../../core/store.ts";
import { type ExitReason, type Outcome, statusOf } from "../../core/task.ts";
import { reserve, spend } from "./budgets.ts";
import { Changes } from "./changes.ts";
import { Database } from "./database.ts";
import { DESCENDANTS, SqliteReader } from "./reader.ts";
import { sqliteRecords, writeRecord } from "./records.ts";

/** What a transition needs of a task's row. */
interface Head {
  readonly n: number;
  readonly id: string;
  readonly rootId: string;
  readonly parentId: string | null;
  readonly epoch: number;
  phase: Phase;
  seq: number;
  seen: number;
}

const HEAD = "n, id, root_id AS rootId, parent_id AS parentId, epoch, phase, seq, seen";
const TITLE_CHARS = 200;

export const openSqliteStore = async (path: string): Promise<Store> => new SqliteStore(await Database.open(path));

class SqliteStore extends SqliteReader implements Store {
  readonly records = sqliteRecords(this.db);
  readonly #changes = new Changes(this.db);
  /** Up to this row number, the queue cannot be over its limit. */
  #roomUntil = 0;
  /** Spares an append the read of its row, which is most often as its lease left it. */
  readonly #lastKnown = new WeakMap<Lease, Head>();

  submit(task: NewTask, to: RunnerInfo | { offer: string }): Promise<string> {
    return this.db.write(() => {
      const earlier = task.key === undefined ? undefined : this.#heads("key = ?", task.key)[0];
      if (earlier) return earlier.id;
      if (task.spec.follows) this.#requireLastOfSession(task.spec.follows, task.sessionId);
      const n = this.#nextRows(1);
      this.#insert(task, n, { rootId: task.id, parentId: null, rank: n, runnerId: this.#enlist(to) });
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
        const session = task.follows ? this.#heads("session_id = ? ORDER BY n", task.sessionId) : [task];
        return {
          lease: { taskId: task.id, epoch },
          task,
          journal: session.flatMap(({ id }) => this.eventsAfter(id, 0)),
        };
      });
    });
  }

  append(lease: Lease, events: readonly TaskEvent[], tally?: Tally): Promise<JournalEvent[]> {
    return this.db.write(() => {
      const known = this.#lastKnown.get(lease);
      if (known && this.#advance(known, events.length, tally)) return this.#insertAll(known, events, tally);
      const head = this.#fence(lease);
      this.#lastKnown.set(lease, head);
      return this.#appendAsHolder(head, events, tally);
    });
  }

  spawn(lease: Lease, callId: string, children: readonly NewTask[], background?: boolean): Promise<JournalEvent[]> {
    return this.db.write(() => {
      const parent = this.#fence(lease);
      const first = this.#nextRows(children.length);
      const sql = "SELECT root_id AS rootId, id AS parentId, rank, runner_id AS runnerId FROM tasks WHERE n = ?";
      for (const place of this.db.all<Place>(sql, parent.n)) {
        for (const [index, child] of children.entries()) this.#insert(child, first + index, place);
      }
      return this.#appendAsHolder(parent, [
        { type: "children.spawned", callId, children: children.map(({ id }) => id), ...(background && { background }) },
      ]);
    });
  }

  reserve(lease: Lease, bid: Bid): Promise<Grant> {
    return this.db.write(() => reserve(this.db, lease.taskId, this.#fence(lease).rootId, bid));
  }

  park(lease: Lease, seq: number, children: number): Promise<boolean> {
    return this.db.write(() => {
      const head = this.#fence(lease);
      if (head.seq > seq) return false;
      this.db.run("UPDATE tasks SET phase = 'parked', wake_after = ? WHERE n = ?", children, head.n);
      return true;
    });
  }

  parkBehind(lease: Lease, seq: number, taskIds: readonly string[]): Promise<boolean> {
    return this.db.write(() => {
      const head = this.#fence(lease);
      const ahead = taskIds.flatMap((id) => this.#heads("id = ? AND ended_at IS NULL", id));
      // If one has settled since the caller looked, it must look again: that one may have failed.
      if (head.seq > seq || ahead.length < taskIds.length) return false;
      for (const { id } of ahead) this.db.run("INSERT OR IGNORE INTO waits VALUES (?, ?)", id, head.id);
      this.db.run("UPDATE tasks SET phase = 'parked', started_at = NULL WHERE n = ?", head.n);
      return true;
    });
  }

  settle(lease: Lease, seq: number, outcome: Outcome, outbox?: StoredRecord<unknown>): Promise<boolean> {
    return this.db.write(() => {
      const head = this.#fence(lease);
      if (head.seq > seq) return false;
      head.phase = "settled";
      const sql = `UPDATE tasks SET phase = 'settled', runner_id = NULL, stopping = NULL, ended_at = ?,
        status = ?, confidence = ? WHERE n = ?`;
      this.db.run(sql, Date.now(), statusOf(outcome.exit_reason), outcome.report?.confidence ?? null, head.n);
      if (outbox) writeRecord(this.db, outbox);
      this.#appendAsHolder(head, [{ type: "task.settled", outcome }]);
      for (const { id } of this.db.all<{ id: string }>(
        "DELETE FROM waits WHERE on_id = ? RETURNING task_id AS id",
        head.id,
      )) {
        for (const behind of this.#heads("id = ? AND phase = 'parked'", id))
          this.#post(behind, { type: "task.unblocked", by: head.id }, true);
      }
      for (const parent of this.#unsettledParentOf(head)) {
        const countDown = "UPDATE tasks SET wake_after = wake_after - 1 WHERE n = ? RETURNING wake_after AS remaining";
        const wake = this.db.all<{ remaining: number }>(countDown, parent.n).some(({ remaining }) => remaining <= 0);
        this.#post(parent, { type: "child.settled", child: head.id, reason: outcome.exit_reason }, wake);
      }
      return true;
    });
  }

  release(lease: Lease): Promise<void> {
    return this.db.write(() => this.#queue(this.#fence(lease)));
  }

  stop(taskIds: readonly string[], reason: ExitReason, why: string): Promise<void> {
    const request = (head: Head, reason: ExitReason, why: string) => {
      this.db.run("UPDATE tasks SET stopping = ? WHERE n = ?", reason, head.n);
      this.#post(head, { type: "stop.requested", reason, why }, true);
    };
    return this.db.write(() => {
      for (const id of taskIds) {
        // A person's stop overrides a timeout, and nothing overrides a person's stop.
        const stoppable =
          "id = ?1 AND ended_at IS NULL AND (stopping IS NULL OR (?2 = 'interrupted' AND stopping != ?2))";
        for (const head of this.#heads(stoppable, id, reason)) request(head, reason, why);
        const below = `n IN (${DESCENDANTS}) AND ended_at IS NULL AND stopping IS NULL`;
        for (const head of this.#heads(below, id)) request(head, "interrupted", "Stopped along with its parent.");
      }
    });
  }

  steer(taskId: string, text: string, key?: string): Promise<boolean> {
    return this.db.write(() => {
      const isRepeat = (event: TaskEvent) => event.type === "steer.received" && event.key === key;
      if (key && this.eventsAfter(taskId, 0).some(isRepeat)) return true;
      const [head] = this.#heads("id = ? AND ended_at IS NULL", taskId);
      if (head) this.#post(head, { type: "steer.received", text, key }, true);
      return head !== undefined;
    });
  }

  reopen(taskIds: readonly string[], runner: RunnerInfo): Promise<void> {
    return this.db.write(() => {
      this.#enlist(runner);
      const reopened = new Set<string | null>();
      for (const id of taskIds) {
        const [head] = this.#heads("id = ?", id);
        if (!head) continue;
        if (head.phase === "settled") {
          this.db.run(
            "UPDATE tasks SET runner_id = ?, ended_at = NULL, status = NULL, confidence = NULL WHERE n = ?",
            runner.id,
            head.n,
          );
          this.db.run("DELETE FROM budgets WHERE root_id = ?", head.id);
          this.#queue(head);
          this.#post(head, { type: "task.resumed" }, false);
          reopened.add(id);
        } else if (!reopened.has(head.parentId)) continue;
        // Also for a child that was already running again: its parent had ended, and so was not told.
        for (const parent of this.#unsettledParentOf(head)) {
          this.#post(parent, { type: "child.resumed", child: head.id }, false);
        }
      }
    });
  }

  adopt(rootIds: readonly string[], runner: RunnerInfo, onlyStopping = false): Promise<void> {
    return this.db.write(() => {
      this.#enlist(runner);
      for (const rootId of rootIds) {
        const orphans = "runner_id IS NULL AND root_id = ? AND ended_at IS NULL AND (NOT ? OR stopping IS NOT NULL)";
        for (const head of this.#heads(orphans, rootId, Number(onlyStopping))) {
          this.db.run("UPDATE tasks SET runner_id = ? WHERE n = ?", runner.id, head.n);
          // Parked tasks too: their timers died with the last runner.
          this.#queue(head);
        }
      }
    });
  }

  async renew(runner: RunnerInfo): Promise<void> {
    await this.db.write(() => this.#enlist(runner));
  }

  retire(runnerId: string, how: "crashed" | "closed" | "idle"): Promise<boolean> {
    return this.db.write(() => {
      const held = this.#heads("runner_id = ? AND ended_at IS NULL", runnerId);
      if (how === "idle" && held.length > 0) return false;
      for (const head of held.filter(({ phase }) => phase === "leased")) {
        this.#queue(head);
        if (how === "crashed") this.#post(head, { type: "task.recovered" }, false);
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

  #heads(condition: string, ...values: (string | number)[]): Head[] {
    return this.db.all<Head>(`SELECT ${HEAD} FROM tasks WHERE ${condition}`, ...values);
  }

  #requireLastOfSession(taskId: string, sessionId: string): void {
    const [last] = this.#heads("session_id = ? ORDER BY n DESC LIMIT 1", sessionId);
    if (last?.id === taskId && last.phase === "settled") return;
    throw new DeputeError("conflict", `Task ${last?.id} is still running in this session. Steer it, or wait for it.`);
  }

  #unsettledParentOf({ parentId }: Head): Head[] {
    return parentId ? this.#heads("id = ? AND ended_at IS NULL", parentId) : [];
  }

  #fence({ taskId, epoch }: Lease): Head {
    const [head] = this.#heads("id = ?", taskId);
    if (head?.phase === "leased" && head.epoch === epoch) return head;
    throw new DeputeError("lease_lost", `Another runner has taken over task ${taskId}.`);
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
    if (last + count > this.#roomUntil) {
      this.#roomUntil = last + LIMITS.pendingTasks - this.countQueued();
    }
    if (last + count <= this.#roomUntil) return last + 1;
    const limit = LIMITS.pendingTasks.toLocaleString("en");
    throw new DeputeError("invalid_input", `The limit of ${limit} pending tasks is reached. Let some finish first.`);
  }

  #insert({ id, key, sessionId, spec }: NewTask, n: number, { rootId, parentId, rank, runnerId }: Place): void {
    this.db.run(
      `INSERT INTO tasks (n, id, key, session_id, parent_id, root_id, rank, title, cwd, phase, runner_id, created_at,
         door, caller, follows, worktree)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'queued', ?, ?, ?, ?, ?, ?)`,
      ...[n, id, key ?? null, sessionId, parentId, rootId, rank],
      ...[spec.brief.title.slice(0, TITLE_CHARS), spec.grants.cwd, runnerId, Date.now()],
      ...[spec.door, spec.caller ?? null, spec.follows ?? null],
      spec.worktree ? JSON.stringify(spec.worktree, ["path", "branch"]) : null,
    );
    const head: Head = { n, id, rootId, parentId, epoch: 0, phase: "queued", seq: 0, seen: 0 };
    this.#post(head, { type: "task.submitted", spec }, false);
  }

  #queue(head: Head): void {
    head.phase = "queued";
    this.db.run("UPDATE tasks SET phase = 'queued' WHERE n = ?", head.n);
    this.#noteChange(head);
  }

  /** Writes to a journal from outside its lease. */
  #post(head: Head, event: TaskEvent, wake: boolean): void {
    this.#insertEvent(head, event);
    this.db.run("UPDATE tasks SET seq = ? WHERE n = ?", head.seq, head.n);
    if (wake && head.phase === "parked") this.#queue(head);
    else this.#noteChange(head);
  }

  #appendAsHolder(head: Head, events: readonly TaskEvent[], tally?: Tally): JournalEvent[] {
    const unseen = head.seen < head.seq ? this.eventsAfter(head.id, head.seen) : [];
    if (unseen.length + events.length === 0) return [];
    this.#advance(head, events.length, tally);
    return [...unseen, ...this.#insertAll(head, events, tally)];
  }

  /** Makes room for so many events, if the row is still just as `head` has it. That check is the fence. */
  #advance({ n, epoch, phase, seq, seen }: Head, count: number, tally?: Tally): boolean {
    const sql = `UPDATE tasks SET seq = ?4 + ?6, seen = ?4 + ?6, tally = coalesce(?7, tally)
      WHERE n = ?1 AND epoch = ?2 AND phase = ?3 AND seq = ?4 AND seen = ?5`;
    const stored = tally ? JSON.stringify({ costs: tally.costs, loops: tally.loops }) : null;
    return count + seq > seen && this.db.run(sql, n, epoch, phase, seq, seen, count, stored) === 1;
  }

  #insertAll(head: Head, events: readonly TaskEvent[], tally?: Tally): JournalEvent[] {
    const written = events.map((event) => this.#insertEvent(head, event));
    head.seen = head.seq;
    if (tally?.spent) spend(this.db, head.id, tally.spent);
    this.#noteChange(head);
    return written;
  }

  #insertEvent(head: Head, event: TaskEvent): JournalEvent {
    const [seq, at] = [++head.seq, Date.now()];
    this.db.run("INSERT INTO events (task, seq, at, body) VALUES (?, ?, ?, ?)", head.n, seq, at, JSON.stringify(event));
    return Object.assign({ seq, at }, event);
  }

  #noteChange({ id, rootId, phase, seq, seen }: Head): void {
    this.#changes.note({ taskId: id, rootId, phase, unseen: seen < seq });
  }
}

/** Where a new task stands in its tree and in the queue. */
interface Place {
  readonly rootId: string;
  readonly parentId: string | null;
  readonly rank: number;
  readonly runnerId: string | null;
}
