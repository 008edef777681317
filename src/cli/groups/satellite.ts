import type { Group } from "../row.ts";

export const satellite: Group = { title: "Satellite", rows: [] };
