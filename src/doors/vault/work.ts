import { readFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { hasCode, messageOf } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { hasPassed } from "../../core/task.ts";
import { processIdentity } from "../../host/identity.ts";
import type { Depute, TaskHandle } from "../../library/api.ts";
import type { Door } from "../server/door.ts";
import { defaultReport, reportPlace, type VaultBrief } from "./briefs.ts";
import { type Claim, claimNumbers, createClaim, LEASE_MS, updateClaim } from "./claims.ts";
import { createFile, numbered } from "./files.ts";
import { placeOf } from "./place.ts";
import { renderFailureReport, renderVaultReport } from "./report.ts";
import type { Entry } from "./scan.ts";

export interface Desk extends Pick<Door, "depute" | "sandbox" | "closing" | "log"> {
  readonly dir: string;
}

type Ending = Pick<Claim, "result" | "confidence" | "unpublished">;

const MOST_CRASHES = 3;

const failure = (briefName: string, cause: string): Ending => ({
  result: "failed",
  unpublished: renderFailureReport({ briefName, cause }),
});

async function stepsOf(depute: Depute, taskId: string | undefined): Promise<number> {
  if (!taskId) return 0;
  let steps = 0;
  try {
    for await (const { type } of (await depute.task(taskId)).events({ follow: false, children: true })) {
      if (type === "model.replied" || type === "tool.finished") steps++;
    }
  } catch (error) {
    if (!hasCode(error, "unknown_task")) throw error;
  }
  return steps;
}

/** A task of this journal whose id was never noted may have passed, so it is first found again by its key. */
const isSpent = ({ crashes, steps, taskId }: Claim): boolean =>
  crashes >= MOST_CRASHES && (steps === undefined || taskId !== undefined);

/** `undefined` if another worker was first. The old key is kept where it finds the old task, which then goes on. */
export async function claimBrief({ dir, depute }: Desk, { brief, claim: last, state }: Entry) {
  const journal = `${hostname()}:${depute.settings.home}`;
  const open = last && !last.result && last.digest === brief.digest ? last : undefined;
  const resumed = open?.journal === journal ? open : undefined;
  const steps = resumed && (await stepsOf(depute, resumed.taskId));
  const earlierCrashes = (steps ?? 0) > (resumed?.steps ?? 0) ? 0 : (open?.crashes ?? 0);
  const claim: Claim = {
    number: (last?.number ?? 0) + 1,
    digest: brief.digest,
    owner: processIdentity(),
    journal,
    key: resumed?.key ?? `vault:${newId()}`,
    taskId: resumed?.taskId,
    renewed: Date.now(),
    crashes: earlierCrashes + Number(open !== undefined && state === "orphaned"),
    steps,
  };
  return (await createClaim(dir, brief.name, claim)) ? claim : undefined;
}

/** Never replaces a file: a report whose place is taken goes beside the others. Doing it twice writes one report. */
export async function publish({ dir, log }: Desk, { name, report: wanted }: VaultBrief, claim: Claim): Promise<void> {
  const text = claim.unpublished ?? "";
  for (let n = 0; ; n++) {
    try {
      const report = reportPlace(dir, n === 0 ? wanted : numbered(defaultReport(name), n));
      const path = join(dir, report);
      if (!(await createFile(path, text)) && (await readFile(path, "utf8")) !== text) continue;
      await updateClaim(dir, name, { ...claim, report, unpublished: undefined });
      return log("info", `${name} ${claim.result}: ${path}`);
    } catch (error) {
      if (n > 0) throw error;
    }
  }
}

async function endingOf(briefName: string, handle: TaskHandle, signal: AbortSignal): Promise<Ending> {
  const task = await handle.result({ signal });
  const diff = task.worktree ? await handle.diff().catch(() => undefined) : undefined;
  return {
    result: hasPassed(task) ? "passed" : "failed",
    confidence: task.report?.confidence,
    unpublished: renderVaultReport({ briefName, brief: await handle.brief(), task, diff }),
  };
}

/** Takes a claimed brief to its report. With a `fault`, nothing is run. */
export async function workBrief(desk: Desk, brief: VaultBrief, first: Claim, fault?: string): Promise<void> {
  const { dir, depute, sandbox, closing, log } = desk;
  const { name } = brief;
  let claim = first;
  let handle: TaskHandle | undefined;
  let renewing = Promise.resolve();
  const renew = () => {
    renewing = renewing
      .then(async () => {
        if (claimNumbers(dir).get(name) !== claim.number) await handle?.stop();
        else await updateClaim(dir, name, { ...claim, renewed: Date.now() });
      })
      .catch((error) => log("warn", `The claim on ${name} was not renewed: ${messageOf(error)}`));
  };

  async function run(): Promise<Ending> {
    if (isSpent(claim)) {
      handle = claim.taskId ? await depute.task(claim.taskId) : undefined;
      // Another runner may have finished the task meanwhile.
      if (handle && (await handle.stop()).status === "completed") return endingOf(name, handle, closing);
      return failure(name, `It was orphaned ${claim.crashes} times: its worker died each time. Edit it to try again.`);
    }
    if (fault) return failure(name, fault);
    const place = await placeOf(dir, brief, depute.settings);
    const instructions = "depute writes the report from your final answer. Write no report file, even if asked to.";
    const { key, digest } = claim;
    handle = await depute.submit({ ...place, goal: brief.text, key, digest, sandbox, instructions, door: "vault" });
    claim = { ...claim, taskId: handle.id };
    renew();
    log("info", `${name} ${handle.replayed ? "resumed" : "started"} as task ${handle.id}`);
    return endingOf(name, handle, closing);
  }

  const timer = setInterval(renew, LEASE_MS / 8);
  let ending: Ending;
  try {
    ending = await run().finally(() => {
      clearInterval(timer);
      return renewing;
    });
  } catch (error) {
    // Only the brief's own faults are reported. After one of this machine's, it can still be run.
    if (!hasCode(error, "invalid_input", "unknown_task")) {
      await updateClaim(dir, name, { ...claim, renewed: 0 });
      if (closing.aborted) return;
      throw error;
    }
    ending = failure(name, messageOf(error));
  }
  const unpublished = depute.mask(ending.unpublished ?? "");
  const last = { ...claim, ...ending, unpublished, number: claim.number + 1, renewed: Date.now() };
  if (await createClaim(dir, name, last)) await publish(desk, brief, last);
  else log("warn", `Another worker has taken ${name} over, so this result is not reported.`);
}
