import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf } from "../core/errors.ts";
import { LIMITS } from "../core/limits.ts";
import type { Json } from "../core/message.ts";
import type { Task } from "../core/task.ts";
import type { RespondOptions, SubmitOptions } from "../library/api.ts";
import { type GLOBAL_OPTIONS, type Options, usageError, type Values } from "./command.ts";
import { dollarsOf, secondsOf } from "./quantities.ts";

/** What any task can be given, a follow-up too. */
export const TASK_OPTIONS = {
  accept: { value: "BULLET", repeats: true, help: "What must be true of the result" },
  context: { value: "TEXT", help: "What else the agent should know" },
  image: { value: "FILE|URL", repeats: true, help: "An image for the agent to look at" },
  schema: { value: "FILE", help: "A JSON Schema that the answer must match" },
  skill: { short: "s", alias: "skills", value: "A,B", repeats: true, help: "SKILL.md folders to follow" },
  toolsets: { short: "t", value: "A,B", repeats: true, help: "The only toolsets that the agent gets" },
  model: { short: "m", value: "NAME", help: "A name from `models`, or the provider's name for one" },
  timeout: { value: "DURATION", help: "Stop after this long: 90s, 10m, or a number of seconds" },
  "budget-tokens": { value: "N", help: "The most tokens that the whole tree may use" },
  "budget-usd": { value: "DOLLARS", help: "The most that the whole tree may cost" },
  "max-loops": { value: "N", help: "The most corrections to send" },
  "max-iterations": { alias: "max-turns", value: "N", help: "The most steps that the agent may take" },
} as const satisfies Options;

/** Where a session works. Its first task decides. */
export const PLACE_OPTIONS = {
  cwd: { alias: "in", value: "DIR", help: "The folder to work in (default: this one)" },
  writable: { value: "DIR", repeats: true, help: "A further folder that the agent may write to" },
} as const satisfies Options;

type PlaceValues = Values<typeof PLACE_OPTIONS & typeof GLOBAL_OPTIONS>;
export type Place = Pick<SubmitOptions, "cwd" | "writable" | "worktree" | "sandbox">;

export const namesIn = (lists?: readonly string[]) => lists?.flatMap((list) => list.split(/[\s,]+/)).filter(Boolean);

function readSchema(path: string): Json {
  try {
    if (statSync(path).size > LIMITS.schemaBytes) throw new Error("it is over the limit of 256 KB");
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)));
  } catch (error) {
    throw usageError(`Cannot read the schema ${path}: ${messageOf(error)}. --schema takes a JSON file in UTF-8.`);
  }
}

export function taskOptionsOf(options: Values<typeof TASK_OPTIONS>): RespondOptions {
  const { schema, timeout, "budget-tokens": tokens, "budget-usd": usd } = options;
  const budget = {
    ...(tokens !== undefined && { tokens }),
    ...(usd !== undefined && { usd: dollarsOf("--budget-usd", usd) }),
  };
  return {
    acceptance: options.accept,
    context: options.context,
    images: options.image?.map((image) => (/^(https?|data|file):/i.test(image) ? image : resolve(image))),
    outputSchema: schema === undefined ? undefined : readSchema(schema),
    skills: namesIn(options.skill),
    toolsets: namesIn(options.toolsets),
    model: options.model,
    timeoutSeconds: timeout === undefined ? undefined : secondsOf("--timeout", timeout),
    budget: Object.keys(budget).length > 0 ? budget : undefined,
    maxLoops: options["max-loops"],
    maxIterations: options["max-iterations"],
    door: "cli",
  };
}

export const placeOf = (options: PlaceValues): Place => ({
  cwd: options.cwd,
  writable: options.writable?.map((folder) => resolve(folder)),
  worktree: options.worktree,
  sandbox: options["no-sandbox"] || options.yolo ? false : undefined,
});

/** Ignoring these would have the agent work somewhere that the user did not mean. */
export function refuseToMove(task: Task, { cwd, writable, worktree }: PlaceValues): void {
  const option = (worktree && !task.worktree && "--worktree") || (cwd && "--cwd") || (writable && "--writable");
  if (option)
    throw usageError(`A session stays where it began (${task.cwd}). Leave out ${option}, or start a new one.`);
}
