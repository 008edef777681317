import type { Group } from "../row.ts";

export const workers: Group = { title: "Workers", rows: [] };
