import type { RecordQuery, Records, StoredRecord } from "../../core/records.ts";
import type { Database, Sql } from "./database.ts";

const SELECT = `SELECT kind, key, value, due_at AS "dueAt", version FROM depute.records WHERE kind = $1`;

export async function writeRecord(tx: Sql, { kind, key, value, dueAt, version }: StoredRecord<unknown>): Promise<void> {
  const sql = `INSERT INTO depute.records VALUES ($1, $2, $3, $4::float8, $5)
    ON CONFLICT (kind, key) DO UPDATE SET value = $3, due_at = $4::float8, version = $5`;
  await tx.all(sql, kind, key, JSON.stringify(value), dueAt, version + 1);
}

async function where<Value>(sql: Sql, condition: string, ...values: unknown[]): Promise<StoredRecord<Value>[]> {
  const rows = await sql.all<StoredRecord<string>>(`${SELECT} AND ${condition}`, ...values);
  return rows.map((row) => ({ ...row, value: JSON.parse(row.value) }));
}

export function postgresRecords(db: Database): Records {
  return {
    get: async <Value>(kind: string, key: string) => (await where<Value>(db, "key = $2", kind, key))[0],
    list<Value>(kind: string, { prefix = "", dueBy, descending, limit }: RecordQuery = {}) {
      const order = `${descending ? "DESC" : "ASC"} LIMIT $3`;
      const [condition, ...due] =
        dueBy === undefined
          ? ["key >= $2 AND starts_with(key, $2) ORDER BY key"]
          : ["due_at <= $4::float8::bigint AND starts_with(key, $2) ORDER BY due_at", dueBy];
      return where<Value>(db, `${condition} ${order}`, kind, prefix, limit, ...due);
    },
    put: (...records) =>
      db.transaction(async (tx) => {
        // A record that does not exist yet has no row to lock.
        const names = records.map(({ kind, key }) => `${kind}/${key}`).sort();
        await tx.all("SELECT pg_advisory_xact_lock(hashtextextended(name, 0)) FROM unnest($1::text[]) name", names);
        for (const { kind, key, version } of records) {
          const [current] = await where(tx, "key = $2 FOR UPDATE", kind, key);
          if ((current?.version ?? 0) !== version) return false;
        }
        for (const record of records) await writeRecord(tx, record);
        return true;
      }),
    remove: (kind, key) =>
      db.transaction(async (tx) => {
        await tx.all("DELETE FROM depute.records WHERE kind = $1 AND key = $2", kind, key);
      }),
  };
}
