import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { QUIET } from "../attend.ts";
import { defineCommand } from "../command.ts";
import { LAUNCH_OPTIONS, launch } from "../launch.ts";
import { textOf } from "../stdin.ts";
import { PLACE_OPTIONS, placeOf, TASK_OPTIONS, taskOptionsOf } from "../task-options.ts";

/** `plan.md` and `./my plan.md` are paths even when they are missing; `Update README.md` is a goal. */
const BRIEF_PATH = /^(\S+|(\.{0,2}|~)\/.*)\.(md|markdown|txt)$/i;

async function briefOf(argument: string): Promise<{ goal: string } | { file: string }> {
  if (argument === "-") return { goal: await textOf(argument) };
  const isFile = existsSync(argument) && !statSync(argument).isDirectory();
  return isFile || BRIEF_PATH.test(argument) ? { file: resolve(argument) } : { goal: argument };
}

export const command = defineCommand({
  arguments: ["GOAL|FILE|-"],
  options: {
    ...TASK_OPTIONS,
    ...PLACE_OPTIONS,
    ...LAUNCH_OPTIONS,
    ...QUIET,
    "dry-run": { help: "Show how each bullet would be checked, and start nothing" },
  },
  examples: [
    `depute run "Fix the failing tests" --accept '\`npm test\` passes'`,
    "depute -w run brief.md --timeout 10m --budget-usd 2 --detach",
    "cat brief.md | depute run - --json",
  ],
  async run([argument], options, context) {
    const request = { ...taskOptionsOf(options), ...placeOf(options), ...(await briefOf(argument)) };
    const depute = await context.open();
    if (options["dry-run"]) {
      const plan = await depute.plan(request);
      await context.show(plan, async () => (await import("../plan-view.ts")).planView(plan));
      return 0;
    }
    return launch((how) => depute.submit({ ...request, ...how }), options, context);
  },
});
