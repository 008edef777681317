import { join } from "node:path";
import type { Store } from "../core/store.ts";
import { explainMissingPackage } from "./missing-package.ts";
import { openSqliteStore } from "./sqlite/store.ts";

/** The part of the settings that says where the journal is. */
export interface StoreSettings {
  readonly home: string;
  readonly config: { readonly store: { readonly url?: string | null } };
}

export const journalOf = (home: string): string => join(home, "journal.db");

/** `host` is this machine's name in a cluster. Nothing of PostgreSQL's is loaded unless `store.url` is set. */
export async function openStore({ home, config }: StoreSettings, host?: string): Promise<Store> {
  const { url } = config.store;
  if (!url) return openSqliteStore(journalOf(home));
  const { openPostgresStore } = await import("./postgres/store.ts").catch(explainMissingPackage);
  return openPostgresStore(url, host);
}
