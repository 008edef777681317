import { readdirSync, readFileSync } from "node:fs";
import { launcherName } from "../../src/host/sandbox/index.ts";

const native = process.platform === "darwin" ? ["seatbelt"] : ["bubblewrap", "landlock"];

/** The launchers that work on this machine. */
export const launchers = (await Promise.all(native.map((name) => launcherName({ DEPUTE_SANDBOX: name })))).filter(
  Boolean,
);

/** A `sleep` that no other process shares, and a way to see whether it is running. */
export function uniqueSleep() {
  const seconds = `600.${process.pid}${process.hrtime.bigint()}`;
  return { sleep: `sleep ${seconds}`, running: () => commandLines().includes(`sleep ${seconds}`) };
}

function commandLines() {
  if (process.platform !== "linux") {
    return process.getBuiltinModule("node:child_process").execSync("ps -axo command=").toString().split("\n");
  }
  return readdirSync("/proc").map((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim();
    } catch {
      return "";
    }
  });
}
