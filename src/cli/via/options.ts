import { type Route, route, TRANSPORTS, type Transport } from "../../brief/route.ts";
import type { SubmitOptions } from "../../library/api.ts";
import { QUIET } from "../attend.ts";
import { type Context, type GLOBAL_OPTIONS, type Options, usageError, type Values } from "../command.ts";
import { LAUNCH_OPTIONS } from "../launch.ts";
import { PLACE_OPTIONS, TASK_OPTIONS } from "../task-options.ts";
import { FACT_OPTIONS, factsOf } from "./facts.ts";

export const RUN_OPTIONS = {
  ...TASK_OPTIONS,
  ...PLACE_OPTIONS,
  ...LAUNCH_OPTIONS,
  ...QUIET,
  worker: { value: "NAME", help: "An outside worker from `workers`, in place of the built-in agent" },
  after: { value: "ID", repeats: true, help: "Start only once this task has passed" },
  remote: { value: "URL", help: "Work in a clone of this git repository, and push a branch to it" },
  branch: { value: "NAME", help: "The task's branch, on the remote or in a worktree" },
  labels: { value: "A,B", repeats: true, help: "In a cluster: what a worker must have to take the task" },
  "dry-run": { help: "Show how each bullet would be checked, and start nothing" },
  via: { value: "TRANSPORT", help: "auto, subprocess, gateway, vault or cron" },
  ...FACT_OPTIONS,
  "background-after": { value: "DURATION", help: "Via subprocess: how long to wait (default: 120s)" },
  vault: { value: "DIR", help: "Via vault: the vault (default: vault.path)" },
  name: { value: "NAME", help: "Via vault or cron: the brief's or job's name" },
  tz: { value: "ZONE", help: "Via cron: the schedule's time zone" },
} as const satisfies Options;

type RunValues = Values<typeof RUN_OPTIONS & typeof GLOBAL_OPTIONS>;
type Name = keyof RunValues;

/** Hands a task to one transport, and resolves with the exit code. */
export type Send = (request: SubmitOptions, options: RunValues, context: Context) => Promise<number>;

const ALWAYS: readonly Name[] = ["profile", "json", "quiet", "dry-run", "via", "accept", "context", "cwd", "detach"];
const FACTS: readonly Name[] = ["expect", "now", "interactive"];

/** The options that mean something to one transport only. */
const OWN: Record<Transport, readonly Name[]> = {
  subprocess: ["background-after"],
  gateway: [],
  vault: ["vault", "name"],
  cron: ["every", "name", "tz"],
};

/** What reaches the task when another process submits it. */
const CARRIED: Partial<Record<Transport, readonly Name[]>> = {
  gateway: ["schema", "timeout", "key"],
  vault: [],
  cron: [
    ...(["toolsets", "model", "worker", "skill", "writable", "worktree", "no-sandbox", "yolo"] as const),
    ...(["timeout", "budget-tokens", "budget-usd", "max-loops", "max-iterations"] as const),
  ],
};

/** The transport that was asked for, if any. An option that it would drop is refused. */
export function transportOf(options: RunValues): Route | undefined {
  const chosen = choose(options);
  const transport = chosen?.transport;
  const own = transport ? [...OWN[transport], ...FACTS] : [];
  const special = [...Object.values(OWN).flat(), ...FACTS];
  const carried = transport && CARRIED[transport];
  const fits = (name: Name) =>
    special.includes(name) ? own.includes(name) : !carried || ALWAYS.includes(name) || carried.includes(name);
  const lost = (Object.keys(options) as Name[]).filter((name) => !fits(name)).map((name) => `--${name}`);
  if (lost.length === 0) return chosen;
  const names = lost.join(", ");
  if (!transport)
    throw usageError(`Without --via, ${names} would have no effect. Add --via auto, or name a transport.`);
  throw usageError(`The ${transport} transport cannot carry ${names}. Leave that out, or choose another with --via.`);
}

function choose(options: RunValues): Route | undefined {
  if (options.via === undefined) return undefined;
  const facts = factsOf(options);
  if (options.via === "auto") return route(facts);
  const transport = TRANSPORTS.find((name) => name === options.via);
  if (transport) return { transport, reason: "You chose it." };
  throw usageError(`--via is auto, ${TRANSPORTS.join(", ")}, not "${options.via}".`);
}
