import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { invalidInput } from "../../core/errors.ts";
import { remembered } from "../../core/remembered.ts";
import { resolveLinks } from "../../host/paths.ts";
import { isBriefFile, locate, readBrief, type VaultBrief } from "./briefs.ts";
import { type Claim, claimNumbers, isLive, readClaim } from "./claims.ts";
import { renderFailureReport, resultOfReport } from "./report.ts";

export interface BriefStatus {
  readonly name: string;
  readonly title: string;
  /** `reported` has a report that someone else wrote, with no verdict. */
  readonly state: "pending" | "running" | "orphaned" | "passed" | "failed" | "reported";
  readonly overdue: boolean;
  readonly orphaned: boolean;
  /** Where the report is, or will be. */
  readonly report: string;
  readonly task_id: string | null;
  readonly confidence: string | null;
}

export interface Entry extends Pick<BriefStatus, "state"> {
  readonly brief: VaultBrief;
  readonly claim?: Claim | undefined;
  readonly outcome?: Pick<Claim, "report" | "taskId" | "confidence">;
}

export const hasEnded = ({ state }: Entry): boolean => ["passed", "failed", "reported"].includes(state);

const firstLine = (text: string) => /.*/.exec(text)?.[0];

/** With no claim, a report in the brief's place ends it, unless it is another brief's. */
function unclaimed(dir: string, brief: VaultBrief): Entry {
  const path = join(dir, brief.report);
  if (!existsSync(path) || !lstatSync(path).isFile()) return { brief, state: "pending" };
  const text = readFileSync(path, "utf8");
  const result = resultOfReport(text);
  const heading = firstLine(renderFailureReport({ briefName: brief.name, cause: "" }));
  if (!text.trim() || (result && firstLine(text) !== heading)) return { brief, state: "pending" };
  const [taskId, confidence] = [/^TASK: (\S+)/m.exec(text)?.[1], /^CONFIDENCE: (\w+)/m.exec(text)?.[1]];
  return { brief, state: result ?? "reported", outcome: { taskId, confidence } };
}

function claimed(brief: VaultBrief, claim: Claim): Entry {
  if (claim.result && !claim.unpublished) {
    return claim.digest === brief.digest
      ? { brief, claim, state: claim.result, outcome: claim }
      : { brief, claim, state: "pending" };
  }
  const state = isLive(claim) ? "running" : claim.renewed > 0 ? "orphaned" : "pending";
  return { brief, claim, state, outcome: claim };
}

/** Reads a vault's state from its files alone. What has not changed is not read again. */
export class Scanner {
  readonly dir: string;
  readonly #timezone: string | undefined;
  #known = new Map<string, { stamp: string; entry: Entry }>();

  constructor(dir: string, timezone?: string) {
    this.dir = resolveLinks(resolve(dir));
    this.#timezone = timezone;
    if (existsSync(join(this.dir, "tasks"))) return;
    throw invalidInput(`${dir} has no tasks/ folder. Make a vault there with: depute vault init`);
  }

  async scan(): Promise<Entry[]> {
    const { dir } = this;
    const numbers = claimNumbers(dir);
    const reading = { dir, timezone: this.#timezone, folderOf: remembered((name) => locate(dir, name)) };
    const found = new Map<string, { stamp: string; entry: Entry }>();
    for (const file of readdirSync(join(dir, "tasks")).filter(isBriefFile).sort()) {
      if (found.size % 200 === 199) await breathe();
      const stats = lstatSync(`${dir}/tasks/${file}`, { throwIfNoEntry: false });
      if (!stats?.size || stats.isDirectory()) continue;
      const stamp = `${stats.ctimeMs} ${stats.mtimeMs} ${stats.size}`;
      const known = this.#known.get(file);
      const brief = known?.stamp === stamp ? known.entry.brief : await readBrief(file, stats, reading);
      const number = numbers.get(brief.name);
      const last = known?.entry.claim;
      const isFinal = last?.number === number && last?.result && !last.unpublished;
      const entry = number
        ? claimed(brief, isFinal ? last : readClaim(dir, brief.name, number))
        : unclaimed(dir, brief);
      found.set(file, { stamp, entry });
    }
    this.#known = found;
    return [...found.values()].map(({ entry }) => entry);
  }
}

export const statusOf = (dir: string, entry: Entry): BriefStatus => ({
  name: entry.brief.name,
  title: entry.brief.title,
  state: entry.state,
  overdue: !hasEnded(entry) && (entry.brief.due ?? Number.NaN) < Date.now(),
  orphaned: entry.state === "orphaned",
  report: join(dir, entry.outcome?.report ?? entry.brief.report),
  task_id: entry.outcome?.taskId ?? null,
  confidence: entry.outcome?.confidence ?? null,
});

export async function vaultStatus(dir: string, timezone?: string): Promise<BriefStatus[]> {
  const scanner = new Scanner(dir, timezone);
  return (await scanner.scan()).map((entry) => statusOf(scanner.dir, entry));
}
