import type { Group } from "../row.ts";

export const verification: Group = { title: "Verification", rows: [] };
