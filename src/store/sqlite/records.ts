import type { RecordQuery, Records, StoredRecord } from "../../core/records.ts";
import type { Database } from "./database.ts";

const SELECT = "SELECT kind, key, value, due_at AS dueAt, version FROM records WHERE kind = ?1";

/** Call inside a transaction. */
export function writeRecord(db: Database, { kind, key, value, dueAt, version }: StoredRecord<unknown>): void {
  db.run("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)", kind, key, JSON.stringify(value), dueAt, version + 1);
}

export function sqliteRecords(db: Database): Records {
  const where = <Value>(condition: string, ...values: (string | number)[]): StoredRecord<Value>[] =>
    db
      .all<StoredRecord<string>>(`${SELECT} AND ${condition}`, ...values)
      .map((row) => ({ ...row, value: JSON.parse(row.value) }));

  return {
    get: <Value>(kind: string, key: string) => db.read(() => where<Value>("key = ?2", kind, key)[0]),
    list<Value>(kind: string, { prefix = "", dueBy, descending, limit = -1 }: RecordQuery = {}) {
      const order = `${descending ? "DESC" : "ASC"} LIMIT ?3`;
      return db.read(() =>
        dueBy === undefined
          ? where<Value>(`key >= ?2 AND key < ?2 || char(1114111) ORDER BY key ${order}`, kind, prefix, limit)
          : where<Value>(`due_at <= ?4 AND instr(key, ?2) = 1 ORDER BY due_at ${order}`, kind, prefix, limit, dueBy),
      );
    },
    put: (...records) =>
      db.write(() => {
        if (records.some(({ kind, key, version }) => (where("key = ?2", kind, key)[0]?.version ?? 0) !== version))
          return false;
        for (const record of records) writeRecord(db, record);
        return true;
      }),
    remove: (kind, key) => db.write(() => void db.run("DELETE FROM records WHERE kind = ? AND key = ?", kind, key)),
  };
}
