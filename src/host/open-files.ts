import { lstatSync, readdirSync, readlinkSync } from "node:fs";

/** Processes end, and other users' are closed to us, while we look. */
function orElse<Value>(look: () => Value, otherwise: Value): Value {
  try {
    return look();
  } catch {
    return otherwise;
  }
}

/** Whether a process of ours on this machine has the file open for writing. Always `false` without Linux's /proc. */
export function isBeingWritten(realPath: string): boolean {
  const list = (folder: string) => orElse(() => readdirSync(folder), []);
  // The link's own mode shows how the file was opened.
  const writesIt = (link: string) =>
    orElse(() => readlinkSync(link) === realPath && (lstatSync(link).mode & 0o200) > 0, false);
  const pids = list("/proc").filter((name) => /^\d+$/.test(name));
  return pids.some((pid) => list(`/proc/${pid}/fd`).some((fd) => writesIt(`/proc/${pid}/fd/${fd}`)));
}
