import type { Group } from "../row.ts";

export const cron: Group = { title: "Schedules", rows: [] };
