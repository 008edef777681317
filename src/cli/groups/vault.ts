import type { Group } from "../row.ts";

export const vault: Group = { title: "Vault", rows: [] };
