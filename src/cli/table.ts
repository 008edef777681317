import { cluster } from "./groups/cluster.ts";
import { cron } from "./groups/cron.ts";
import { satellite } from "./groups/satellite.ts";
import { server } from "./groups/server.ts";
import { setup } from "./groups/setup.ts";
import { tasks } from "./groups/tasks.ts";
import { vault } from "./groups/vault.ts";
import { verification } from "./groups/verification.ts";
import { workers } from "./groups/workers.ts";
import { worktrees } from "./groups/worktrees.ts";
import type { Group, Row } from "./row.ts";

/** In the order of `--help`. To add a command, add a file in commands/ and a row to its group. */
export const GROUPS: readonly Group[] = [
  tasks,
  worktrees,
  verification,
  server,
  satellite,
  vault,
  cron,
  workers,
  setup,
  cluster,
];

export const COMMANDS: readonly Row[] = GROUPS.flatMap((group) => group.rows);
