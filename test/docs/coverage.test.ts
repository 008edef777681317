import { expect, test } from "vitest";
import { blocksOf } from "./example.ts";
import { cluster } from "./examples/cluster.ts";
import { INSTALLING } from "./examples/installing.ts";
import { outside } from "./examples/outside.ts";
import { programs } from "./examples/programs.ts";
import { servers } from "./examples/servers.ts";
import { settings } from "./examples/settings.ts";
import { tasks } from "./examples/tasks.ts";
import { blocks } from "./pages.ts";

/** CONTRIBUTING.md gives the reason, with the parts of other blocks that are only validated. */
const NOT_RUN = [{ page: "CONTRIBUTING.md", phrases: [".ci/run"] }];

test("every block in the docs has an example that runs it", () => {
  const claims = [tasks, servers, settings, programs, cluster, outside, Object.values(INSTALLING), NOT_RUN].flat();
  const claimed = new Set(claims.flatMap(blocksOf));
  const unclaimed = blocks.filter((block) => !claimed.has(block));
  expect(unclaimed, "Add an example for each of these to test/docs/examples/").toEqual([]);
});
