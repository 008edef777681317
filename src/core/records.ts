import type { Json } from "./message.ts";

/** A small document that the doors keep beside the journal: a schedule, a run of it, a callback still to send. */
export interface StoredRecord<Value = Json> {
  readonly kind: string;
  readonly key: string;
  readonly value: Value;
  /** When it next needs attention, in epoch milliseconds. */
  readonly dueAt: number | null;
  /** Rises with each write. 0 stands for a record that does not exist yet. */
  readonly version: number;
}

export interface RecordQuery {
  readonly prefix?: string;
  /** Only those that are due by then, soonest first. Without it, the order is by key. */
  readonly dueBy?: number;
  readonly descending?: boolean;
  readonly limit?: number;
}

/** Compare-and-swap is all that schedulers and senders in several processes need to do each thing once. */
export interface Records {
  get<Value>(kind: string, key: string): Promise<StoredRecord<Value> | undefined>;
  list<Value>(kind: string, query?: RecordQuery): Promise<StoredRecord<Value>[]>;
  /** Writes all of them or none. Resolves with `false` if any is no longer at the `version` given. */
  put(...records: StoredRecord<unknown>[]): Promise<boolean>;
  remove(kind: string, key: string): Promise<void>;
}

/** The kind of record that a task with a `callbackUrl` leaves when it ends, in the same commit. */
export const CALLBACK = "callback";

export interface Callback {
  readonly taskId: string;
  readonly url: string;
  readonly caller?: string;
  readonly attempts: number;
}
