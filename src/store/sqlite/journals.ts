import type { JournalEvent, TaskEvent } from "../../core/events.ts";
import type { Lease, NewTask, Tally } from "../../core/store.ts";
import { changeOf, columnsOf, heldUnder, storedTally, type TaskHead } from "../rules.ts";
import { spend } from "./budgets.ts";
import type { Changes } from "./changes.ts";
import type { Database } from "./database.ts";

/** Where a new task stands in its tree and in the queue. */
export interface Place {
  readonly rootId: string;
  readonly parentId: string | null;
  readonly rank: number;
  readonly runnerId: string | null;
}

type EventsAfter = (id: string, seq: number) => JournalEvent[];

const HEAD =
  "n, id, root_id AS rootId, parent_id AS parentId, epoch, phase, seq, seen, stopping, started_at AS startedAt";

/** The writes that transitions are made of. Each keeps a task's row in step with its events, inside a transaction. */
export class Journals {
  readonly #db: Database;
  readonly #changes: Changes;
  readonly #eventsAfter: EventsAfter;
  /** Spares an append the read of its row, which is most often as its lease left it. */
  readonly #lastKnown = new WeakMap<Lease, TaskHead>();

  constructor(db: Database, changes: Changes, eventsAfter: EventsAfter) {
    this.#db = db;
    this.#changes = changes;
    this.#eventsAfter = eventsAfter;
  }

  heads(condition: string, ...values: (string | number)[]): TaskHead[] {
    return this.#db.all<TaskHead>(`SELECT ${HEAD} FROM tasks WHERE ${condition}`, ...values);
  }

  unsettled(id: string | null): TaskHead | undefined {
    return id ? this.heads("id = ? AND ended_at IS NULL", id)[0] : undefined;
  }

  fence(lease: Lease): TaskHead {
    return heldUnder(lease, this.heads("id = ?", lease.taskId)[0]);
  }

  insert(task: NewTask, n: number, { rootId, parentId, rank, runnerId }: Place): void {
    this.#db.run(
      `INSERT INTO tasks (id, key, session_id, title, cwd, door, caller, follows, worktree,
         n, parent_id, root_id, rank, runner_id, created_at, phase, seq)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'queued', 1)`,
      ...columnsOf(task),
      ...[n, parentId, rootId, rank, runnerId, Date.now()],
    );
    this.#insertEvent({ n, seq: 0 }, { type: "task.submitted", spec: task.spec });
    this.#changes.note({ taskId: task.id, rootId, phase: "queued", unseen: true });
  }

  enqueue(head: TaskHead): void {
    head.phase = "queued";
    this.#db.run("UPDATE tasks SET phase = 'queued' WHERE n = ?", head.n);
    this.#changes.note(changeOf(head));
  }

  /** Writes to a journal from outside its lease. */
  post(head: TaskHead, event: TaskEvent, wake = false): void {
    this.#insertEvent(head, event);
    this.#db.run("UPDATE tasks SET seq = ? WHERE n = ?", head.seq, head.n);
    if (wake && head.phase === "parked") this.enqueue(head);
    else this.#changes.note(changeOf(head));
  }

  append(lease: Lease, events: readonly TaskEvent[], tally?: Tally): JournalEvent[] {
    const known = this.#lastKnown.get(lease);
    if (known && this.#advance(known, events.length, tally)) return this.#insertAll(known, events, tally);
    const head = this.fence(lease);
    this.#lastKnown.set(lease, head);
    return this.appendAsHolder(head, events, tally);
  }

  /** Returns what the holder had not seen, and then its own events. */
  appendAsHolder(head: TaskHead, events: readonly TaskEvent[], tally?: Tally): JournalEvent[] {
    const unseen = head.seen < head.seq ? this.#eventsAfter(head.id, head.seen) : [];
    if (unseen.length + events.length === 0) return [];
    this.#advance(head, events.length, tally);
    return [...unseen, ...this.#insertAll(head, events, tally)];
  }

  /** Makes room for so many events, if the row is still just as `head` has it. That check is the fence. */
  #advance({ n, epoch, phase, seq, seen }: TaskHead, count: number, tally?: Tally): boolean {
    const sql = `UPDATE tasks SET seq = ?4 + ?6, seen = ?4 + ?6, tally = coalesce(?7, tally)
      WHERE n = ?1 AND epoch = ?2 AND phase = ?3 AND seq = ?4 AND seen = ?5`;
    return count + seq > seen && this.#db.run(sql, n, epoch, phase, seq, seen, count, storedTally(tally)) === 1;
  }

  #insertAll(head: TaskHead, events: readonly TaskEvent[], tally?: Tally): JournalEvent[] {
    const written = events.map((event) => this.#insertEvent(head, event));
    head.seen = head.seq;
    if (tally?.spent) spend(this.#db, head.id, tally.spent);
    this.#changes.note(changeOf(head));
    return written;
  }

  #insertEvent(head: Pick<TaskHead, "n" | "seq">, event: TaskEvent): JournalEvent {
    const [seq, at] = [++head.seq, Date.now()];
    const sql = "INSERT INTO events (task, seq, at, body) VALUES (?, ?, ?, ?)";
    this.#db.run(sql, head.n, seq, at, JSON.stringify(event));
    return Object.assign({ seq, at }, event);
  }
}
