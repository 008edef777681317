import { type Group, row } from "../row.ts";

export const cluster: Group = {
  title: "Cluster",
  rows: [row("worker", "Run detached tasks (started by run --detach)", () => import("../commands/worker.ts"))],
};
