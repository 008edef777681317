import { lstatSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { isBeingWritten } from "../../host/open-files.ts";
import { updateClaim } from "./claims.ts";
import { initVault } from "./files.ts";
import { deadEnd, laneOf } from "./order.ts";
import { type BriefStatus, type Entry, hasEnded, Scanner, statusOf } from "./scan.ts";
import { claimBrief, type Desk, publish, workBrief } from "./work.ts";

/** A brief is run once its file has been still for this long. One that looks wrong, or is still open, gets longer. */
const SETTLE_MS = { watched: 150, found: 1000, faulty: 2000, open: 60_000 };
const RESCAN_MS = { watching: 15_000, running: 500 };
const MOST_AT_ONCE = 16;

/**
 * Works a vault's briefs until nothing is left that this process could start or, when watching, until `closing`.
 * Resolves with the briefs that it worked.
 */
export async function runVault(given: Desk, { watch = false } = {}): Promise<BriefStatus[]> {
  const scanner = new Scanner(given.dir, given.depute.settings.config.timezone);
  const { dir } = scanner;
  const desk = { ...given, dir };
  const { closing, log } = desk;
  const active = new Map<string, Promise<void>>();
  const worked = new Set<string>();
  const firstSeen = new WeakMap<object, number>();
  const errors: unknown[] = [];
  let pausedUntil = 0;
  let wake = () => {};

  function fail(error: unknown): void {
    pausedUntil = Date.now() + RESCAN_MS.watching;
    if (watch) log("error", `The vault could not be worked: ${messageOf(error)}`);
    else errors.push(error);
  }

  /** A file's time may be ahead, on a share with another clock. */
  function timeToSettle({ brief }: Entry, isFaulty: boolean): number {
    const since = firstSeen.get(brief) ?? Math.min(brief.modified, Date.now());
    firstSeen.set(brief, since);
    const stillFor = Date.now() - since;
    const left = SETTLE_MS[isFaulty ? "faulty" : watch ? "watched" : "found"] - stillFor;
    if (left > 0) return left;
    if (stillFor < SETTLE_MS.open && isBeingWritten(brief.path)) return SETTLE_MS.watched;
    // Its writer may have finished since the scan read it.
    return lstatSync(brief.path, { throwIfNoEntry: false })?.mtimeMs === brief.modified ? 0 : SETTLE_MS.watched;
  }

  async function start(entry: Entry, fault: string | undefined): Promise<void> {
    const { brief } = entry;
    const claim = await claimBrief(desk, entry);
    if (!claim) return;
    if (brief.repo && !fault) {
      // Another process may have entered the lane since the scan. Of two that claim and then look, one sees the other.
      const lane = laneOf(dir, brief);
      const others = (await scanner.scan()).filter((one) => one.state === "running" && one.brief.name !== brief.name);
      if (others.some((one) => laneOf(dir, one.brief) === lane)) {
        return updateClaim(dir, brief.name, { ...claim, renewed: 0 });
      }
    }
    worked.add(brief.name);
    await workBrief(desk, brief, claim, fault);
  }

  /** Starts what can start. Resolves with the time until it is worth looking again, if anything is waiting. */
  async function pass(): Promise<number> {
    const own = new Set(active.keys());
    const entries = await scanner.scan();
    const byName = new Map(entries.map((entry) => [entry.brief.name, entry]));
    const isBusy = ({ state, brief }: Entry) => state === "running" || own.has(brief.name);
    const lanes = new Set(entries.filter(isBusy).map(({ brief }) => laneOf(dir, brief)));
    const open = entries.filter((entry) => !hasEnded(entry) && !isBusy(entry));
    let wait = Number.POSITIVE_INFINITY;
    for (const entry of open.sort((a, b) => Number(!a.claim) - Number(!b.claim))) {
      const { brief, claim } = entry;
      if (active.size >= MOST_AT_ONCE || closing.aborted) break;
      if (active.has(brief.name)) continue;
      const fault = brief.fault ?? deadEnd(brief, byName);
      const unsettled = timeToSettle(entry, fault !== undefined);
      const lane = laneOf(dir, brief);
      const isHeld = !fault && (lanes.has(lane) || brief.after.some((name) => byName.get(name)?.state !== "passed"));
      if (unsettled > 0 || isHeld) {
        wait = Math.min(wait, unsettled > 0 ? unsettled : RESCAN_MS.running);
        continue;
      }
      lanes.add(lane);
      const job = (claim?.unpublished ? publish(desk, brief, claim) : start(entry, fault)).catch(fail).then(() => {
        active.delete(brief.name);
        wake();
      });
      active.set(brief.name, job);
    }
    return own.size > 0 ? Math.min(wait, RESCAN_MS.watching) : wait;
  }

  await initVault(dir);
  const watcher = watch
    ? (await import("chokidar")).watch(join(dir, "tasks"), { ignoreInitial: true, depth: 0 })
    : null;
  const rouse = () => wake();
  watcher?.on("all", rouse).on("ready", rouse).on("error", fail);
  closing.addEventListener("abort", rouse);
  while (!closing.aborted && errors.length === 0) {
    const woken = new Promise<void>((resolve) => {
      wake = resolve;
    });
    const wait = Date.now() < pausedUntil ? RESCAN_MS.watching : ((await pass().catch(fail)) ?? RESCAN_MS.watching);
    if (errors.length > 0 || (!watch && active.size === 0 && !Number.isFinite(wait))) break;
    const timer = setTimeout(rouse, Math.min(wait, RESCAN_MS.watching));
    await woken;
    clearTimeout(timer);
  }
  closing.removeEventListener("abort", rouse);
  await Promise.all([watcher?.close(), ...active.values()]);
  if (errors.length > 0) throw errors[0];
  return (await scanner.scan()).filter(({ brief }) => worked.has(brief.name)).map((entry) => statusOf(dir, entry));
}
