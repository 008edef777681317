import { describe, expect, onTestFinished, test, vi } from "vitest";
import { runSandboxed } from "../../src/host/command.ts";
import { launcherFor } from "../../src/host/sandbox/index.ts";
import { terminal } from "../../src/tools/terminal.ts";
import { launchers } from "../support/launchers.ts";
import { toolWorld } from "../support/tools.ts";

describe.each(launchers.filter((name) => name !== "seatbelt"))("%s", (name) => {
  /** The real launcher, told `times` times to grant a folder that is gone. */
  async function withVanishedFolder(times) {
    const world = toolWorld({ env: { DEPUTE_SANDBOX: name } });
    const launcher = await launcherFor({ network: true }, { DEPUTE_SANDBOX: name });
    const { prefix } = launcher;
    const gone = `${world.root}/gone`;
    const grant = name === "landlock" ? ["--ro", gone] : ["--ro-bind", gone, gone];
    const spy = vi.spyOn(launcher, "prefix").mockImplementation((...args) => {
      const real = prefix(...args);
      return spy.mock.calls.length > times ? real : real.toSpliced(name === "landlock" ? -1 : 1, 0, ...grant);
    });
    onTestFinished(() => spy.mockRestore());
    return world;
  }

  test("launches again when a folder vanishes, and runs the command once", async () => {
    const { call } = await withVanishedFolder(2);
    const result = await call(terminal, { command: "echo ran >> log; cat log" });
    expect(result).toEqual({ output: "ran\n", exit_code: 0, error: null });
  });

  test("does not pass a launcher's failure off as the command's", async () => {
    const { workspace } = await withVanishedFolder(Infinity);
    const run = runSandboxed({ workspace, command: "true", timeoutMs: 5000 });
    await expect(run).rejects.toThrow(/The sandbox did not start: .*No such file/);
  });

  test("never repeats a command that fails as a launcher would", async () => {
    const { call, sh } = await withVanishedFolder(0);
    const result = await call(terminal, { command: "echo ran >> log; echo 'landlock-run: no'; exit 125" });
    expect(result.exit_code).toBe(125);
    expect(sh("cat log")).toBe("ran\n");
  });
});
