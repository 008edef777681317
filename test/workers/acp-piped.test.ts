import { spawn } from "node:child_process";
import { rm } from "node:fs/promises";
import { resolve } from "node:path";
import { build } from "rolldown";
import { expect, onTestFinished, test } from "vitest";
import { launchers, uniqueSleep } from "../support/launchers.ts";
import { until } from "../support/scratch.ts";
import { toolWorld } from "../support/tools.ts";

test.each([false, ...(launchers.length > 0 ? [true] : [])])(
  "a piped program dies with its runner (sandbox: %s)",
  async (sandbox) => {
    const { workspace, root } = toolWorld({ grants: { sandbox } });
    const output = { dir: resolve("node_modules", `.piped-${process.pid}`) };
    onTestFinished(() => rm(output.dir, { recursive: true, force: true }));
    await build({
      input: "src/host/piped.ts",
      platform: "node",
      output: { ...output, entryFileNames: "piped.mjs", chunkFileNames: "[name]-[hash].mjs" },
    });
    const { sleep, running } = uniqueSleep();
    const line = `trap '' TERM; ${sleep} & wait`;
    const script = `import(${JSON.stringify(`${output.dir}/piped.mjs`)})
    .then(({ startPiped }) => startPiped(${JSON.stringify(workspace)}, "sh", ["-c", ${JSON.stringify(line)}]))`;
    const runner = spawn(process.execPath, ["-e", script], { cwd: root, stdio: "inherit" });
    onTestFinished(() => void runner.kill("SIGKILL"));
    await until("the program", running, 10_000);
    runner.kill("SIGKILL");
    await expect.poll(running, { timeout: 10_000 }).toBe(false);
  },
);
