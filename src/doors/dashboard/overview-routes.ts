import { invalidInput, messageOf } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import { listJobs, listRuns, schedulerStatus } from "../../library/cron/jobs.ts";
import type { Door } from "../server/door.ts";
import { OWNER, seenBy } from "../server/owner.ts";
import { Scanner, statusOf } from "../vault/scan.ts";
import { streamChanges } from "./changes.ts";
import { type Route, route } from "./route.ts";
import * as schemas from "./schemas.ts";
import type { Attention, Runners, Schedules, Spend, Vault } from "./shapes.ts";

type Item = Attention["items"][number];

const RUNS_SHOWN = 20;
const URGENCY: readonly Item["kind"][] = ["escalated", "failed_schedule", "orphaned", "overdue", "unsure"];

async function schedulesOf({ depute: { records } }: Door): Promise<Schedules> {
  const [{ running }, all] = await Promise.all([schedulerStatus(records), listJobs(records)]);
  const jobs = all.map(async ({ job_id, name, schedule, timezone, state, next_run_at }) => ({
    ...{ job_id, name, timezone, next_run_at },
    schedule: schedule.display,
    paused: state === "paused",
    runs: (await listRuns(records, job_id, { limit: RUNS_SHOWN })).map((run) => ({
      at: run.scheduled_at,
      status: run.status,
      why: run.error ?? run.reason ?? run.delivery?.error ?? null,
      task_id: run.task_id,
    })),
  }));
  return { scheduler_running: running, jobs: await Promise.all(jobs) };
}

/** Pausing a job is one way to deal with it. */
async function failedSchedules({ depute: { records } }: Door): Promise<Item[]> {
  const failing = (await listJobs(records)).filter((job) => job.last_status === "error" && job.state !== "paused");
  return Promise.all(
    failing.map(async ({ job_id, name, last_error, last_run_at }): Promise<Item> => {
      const run = (await listRuns(records, job_id, { limit: RUNS_SHOWN })).find(({ status }) => status === "failed");
      const why = oneLine(last_error ?? "Its last run failed.", 200);
      return { kind: "failed_schedule", title: name, why, task_id: run?.task_id ?? null, at: last_run_at };
    }),
  );
}

const overdueIn = ({ briefs }: Vault): Item[] =>
  briefs
    .filter(({ overdue }) => overdue)
    .map(({ title, task_id }) => ({
      kind: "overdue",
      title,
      why: "Past its due time, with no report.",
      task_id,
      at: null,
    }));

/** Schedules and briefs are written on the host, by its owner. */
const forOwner =
  (read: () => Promise<object>) =>
  async ({ caller }: { readonly caller: string }) => {
    if (caller === OWNER) return read();
    throw invalidInput("Only the server's owner sees this. Sign in with API_SERVER_KEY.");
  };

export function overviewRoutes(door: Door): Route[] {
  const { depute, cwd } = door;
  let scanner: Scanner | undefined;

  async function readVault(): Promise<Vault> {
    const { vault, timezone } = depute.settings.config;
    if (!vault.path) return { path: null, briefs: [] };
    // Kept, since it reads only the briefs that have changed.
    scanner ??= new Scanner(vault.path, timezone);
    const { dir } = scanner;
    const briefs = (await scanner.scan()).map((entry) => {
      const { report, orphaned, ...brief } = statusOf(dir, entry);
      return brief;
    });
    return { path: vault.path, briefs };
  }

  async function attention({ caller }: { readonly caller: string }): Promise<Attention> {
    if (caller !== OWNER)
      return { items: await seenBy(depute, caller, await depute.attention(), ({ task_id }) => task_id) };
    // A broken vault must not hide the rest.
    const unreadable = (error: unknown): Item[] => [
      { kind: "overdue", title: "The vault cannot be read", why: messageOf(error), task_id: null, at: null },
    ];
    const [tasks, jobs, briefs] = await Promise.all([
      depute.attention(),
      failedSchedules(door),
      readVault().then(overdueIn, unreadable),
    ]);
    const items = [...tasks, ...jobs, ...briefs];
    return { items: items.sort((a, b) => URGENCY.indexOf(a.kind) - URGENCY.indexOf(b.kind)) };
  }

  return [
    route("GET /attention", { summary: "List what needs a person", response: schemas.attention }, attention),
    route(
      "GET /schedules",
      { summary: "List schedules and their latest runs", response: schemas.schedules },
      forOwner(() => schedulesOf(door)),
    ),
    route("GET /vault", { summary: "List the vault's briefs", response: schemas.vault }, forOwner(readVault)),
    route(
      "GET /runners",
      { summary: "List the processes that run tasks", response: schemas.runners },
      async (): Promise<Runners> => ({ backlog: await depute.backlog(), cwd, runners: await depute.runners() }),
    ),
    route(
      "GET /spend",
      { summary: "Get spend by UTC day and model", query: schemas.spendQuery, response: schemas.spend },
      async ({ query }): Promise<Spend> => ({ rows: await depute.spend(query) }),
    ),
    {
      method: "GET",
      path: "/changes",
      summary: "Follow which tasks change",
      response: schemas.changed,
      streams: true,
      answer: (c) => streamChanges(door, c),
    },
  ];
}
