import { expect, test } from "vitest";
import { createWorld } from "../support/world.ts";

const KEY = "dummy-service-key-7b20c4e19d";

test.each([
  ["cron create", ["cron", "create", "every 1h"]],
  ["run --via cron", ["run", "--via", "cron", "--every", "1h"]],
])("%s keeps no secret in a job, and refuses an unknown toolset", async (_, command) => {
  const world = await createWorld({ agents: {} });
  const env = { OPENAI_API_KEY: KEY };
  const made = await world.cli([...command, `Use ${KEY}`, "--context", `It is ${KEY}`, "--json"], { env });
  expect(made.code).toBe(0);
  expect(made.stdout).not.toContain(KEY);
  const refused = await world.cli([...command, "Audit", "--toolsets", "nope"]);
  expect(refused.code).toBe(2);
  expect(refused.stderr).toContain('no toolset "nope"');
});
