import type { Group } from "../row.ts";

export const server: Group = { title: "Server", rows: [] };
