import { join } from "node:path";
import { expect, test } from "vitest";
import { createWorld } from "../support/world.ts";

test("a job keeps its zone when the host's changes, and is shown in both", async () => {
  const { cli } = await createWorld();
  const made = await cli(["cron", "create", "0 9 * * 1,4", "--prompt", "Audit"], { env: { TZ: "Asia/Tokyo" } });
  expect(made.stdout.match(/(Mon|Thu) \S+ 09:00 Asia\/Tokyo$/gm)).toHaveLength(3);
  expect(made.stderr).toContain("No scheduler is running");
  const listed = await cli(["cron", "list"], { env: { TZ: "America/Lima" } });
  expect(listed.stdout).toMatch(/09:00 Asia\/Tokyo \((Sun|Wed) \S+ 19:00 America\/Lima\)/);
  expect((await cli(["cron", "status"])).stdout).toMatch(/No scheduler is running.*\n1 job, 1 active/);
});

test("a brief is copied into the job, in the configured zone, and its hidden checks stay hidden", async () => {
  const brief = "\ufeff# Audit\r\n\r\nLook.\r\n\r\n## Hidden checks\r\n- `true` passes\r\n";
  const { cli, dir } = await createWorld({ config: { timezone: "Europe/Warsaw" }, files: { "brief.md": brief } });
  const { json } = await cli(["cron", "create", "@daily", "brief.md", "--json"]);
  expect(json).toMatchObject({ name: "Audit", timezone: "Europe/Warsaw", options: { hide: [join(dir, "brief.md")] } });
  expect(json.prompt).toContain("Look.");
});

test("bad input is refused with the cause, and leaves no job", async () => {
  const { cli } = await createWorld();
  for (const [args, cause] of [
    [["0 0 31 4 *", "Audit"], "never fire"],
    [["1h", "Audit", "--tz", "Mars/Olympus"], "no time zone"],
    [["1h", "missing.md"], "missing.md"],
    [["1h", "Audit", "--prompt", "Other"], "Say once"],
    [["1h", "Audit", "--cwd", "nowhere"], "nowhere"],
  ]) {
    expect(await cli(["cron", "create", ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  }
  expect((await cli(["cron", "list", "--json"])).json).toEqual([]);
});

test("a job is run once in its window unless forced, then paused, resumed and removed", async () => {
  const { cli, turns } = await createWorld();
  const cron = async (...args) => (await cli(["cron", ...args, "--json"])).json;
  const { job_id } = await cron("create", "every 5h", "Audit");
  expect((await cron("run", "audit")).status).toBe("completed");
  expect((await cron("run", "audit")).status).toBe("skipped");
  expect((await cron("run", "audit", "--force")).status).toBe("completed");
  expect(await cli(["cron", "tick"])).toMatchObject({ code: 0, stdout: "" });
  expect(turns).toHaveLength(2);
  expect((await cron("pause", "audit")).state).toBe("paused");
  expect((await cron("resume", "audit")).state).toBe("scheduled");
  await cron("remove", "audit");
  expect((await cli(["cron", "runs", job_id])).stdout).toMatch(/completed.*\n.*skipped.*already succeeded/);
});
