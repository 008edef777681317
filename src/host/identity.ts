import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { hasCode } from "../core/errors.ts";

interface Machine {
  readonly host: string;
  readonly boot: string;
  readonly namespace: string;
}

let machine: Machine | undefined;

/** Names one process for good: a later process with the same pid gets another identity. */
export function processIdentity(pid = process.pid): string {
  const { host, boot, namespace } = thisMachine();
  return [host, boot, namespace, pid, startTime(pid) ?? "gone"].join("|");
}

export const pidOf = (identity: string): number => Number(identity.split("|")[3]);

/** `undefined` where there is no telling: on another host, or in another pid namespace. A zombie is dead. */
export function isAlive(identity: string): boolean | undefined {
  const [host, boot, namespace, pid, started] = identity.split("|");
  const here = thisMachine();
  if (host !== here.host) return undefined;
  if (boot !== here.boot) return false;
  if (namespace !== here.namespace) return undefined;
  return started !== undefined && startTime(Number(pid)) === started;
}

function thisMachine(): Machine {
  const linux = process.platform === "linux";
  machine ??= {
    host: hostname(),
    // Elsewhere a start time is a date, which no reboot repeats.
    boot: linux ? readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim() : "",
    namespace: linux ? readlinkSync("/proc/self/ns/pid") : "",
  };
  return machine;
}

function startTime(pid: number): string | undefined {
  if (process.platform !== "linux") return startTimeFromPs(pid);
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    // The program's name comes before these fields, and may hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" || fields[0] === "X" ? undefined : fields[19];
  } catch (error) {
    if (hasCode(error, "ENOENT", "ESRCH")) return undefined;
    throw error;
  }
}

function startTimeFromPs(pid: number): string | undefined {
  const { stdout } = process
    .getBuiltinModule("node:child_process")
    .spawnSync("/bin/ps", ["-o", "state=,lstart=", "-p", String(pid)], { encoding: "utf8", env: { TZ: "UTC" } });
  return /^\s*[^Z\s]\S*\s+(.*\S)/.exec(stdout)?.[1];
}

/** Machines can share a name, so among several only a process of this very boot is known to be ours. */
export const isOfThisBoot = (identity: string): boolean => identity.split("|")[1] === thisMachine().boot;
