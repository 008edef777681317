import { type Group, row } from "../row.ts";

export const cluster: Group = {
  title: "Cluster",
  rows: [
    row("worker", "Run queued tasks, alone or in a cluster", () => import("../commands/worker.ts")),
    row("store copy", "Copy the SQLite journal to PostgreSQL", () => import("../commands/store-copy.ts")),
    row("prune", "Remove tasks that ended long ago, and their files", () => import("../commands/prune.ts")),
  ],
};
