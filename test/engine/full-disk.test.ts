import { execFile, spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { defineWorker } from "../../src/index.ts";
import { CLI, createWorld, say, shell } from "../support/world.ts";

const canMount = spawnSync("unshare", ["--map-root-user", "--mount", "mount", "-t", "tmpfs", "t", "/mnt"]).status === 0;

test.runIf(canMount)(
  "a check that meets a full disk gives no verdict, and the task goes on once there is room",
  async () => {
    const world = await createWorld({
      git: false,
      agents: { "": [shell("cat /dev/zero > ballast"), say("done")] },
    });
    const depute = `${process.execPath} ${CLI}`;
    const script = `mount -t tmpfs -o size=1m small ${world.dir} && cd ${world.dir}
    ${depute} run Work --no-sandbox --accept '\`sh -c "echo x > probe"\` exits 0' 2>&1
    rm ballast
    ${depute} resume`;
    const said = await new Promise((resolve) =>
      execFile("unshare", ["--map-root-user", "--mount", "sh", "-c", script], { env: world.env }, (_, out) =>
        resolve(out),
      ),
    );
    expect(said).toContain("The disk is full");
    expect(await (await world.open()).list()).toMatchObject([
      { status: "completed", loops: 0, report: { confidence: "PERFECT" } },
    ]);
    expect(world.turns).toHaveLength(2);
  },
);

test.each(["429 Quota exceeded for this API key", "ENOSPC: System limit for number of file watchers reached"])(
  "a worker that throws %j fails, and is not run again",
  async (error) => {
    const worker = defineWorker({ name: "own", run: () => Promise.reject(new Error(error)) });
    const depute = await (await createWorld({ git: false })).open({ workers: [worker] });
    const task = await depute.submit({ goal: "Work", worker: "own" });
    expect(await task.result()).toMatchObject({ status: "failed", error });
  },
);
