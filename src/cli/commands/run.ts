import { resolve } from "node:path";
import { isBriefPath } from "../brief-path.ts";
import { defineCommand } from "../command.ts";
import { shortId } from "../format.ts";
import { launch } from "../launch.ts";
import { note } from "../output.ts";
import { textOf } from "../stdin.ts";
import { namesIn, placeOf, taskOptionsOf } from "../task-options.ts";
import { RUN_OPTIONS, transportOf } from "../via/options.ts";

const SENDERS = {
  subprocess: () => import("../via/subprocess.ts"),
  gateway: () => import("../via/gateway.ts"),
  vault: () => import("../via/vault.ts"),
  cron: () => import("../via/cron.ts"),
};

async function briefOf(argument: string): Promise<{ goal: string } | { file: string }> {
  if (argument === "-") return { goal: await textOf(argument) };
  return isBriefPath(argument) ? { file: resolve(argument) } : { goal: argument };
}

export const command = defineCommand({
  arguments: ["GOAL|FILE|-"],
  options: RUN_OPTIONS,
  examples: [
    `depute run "Fix the failing tests" --accept '\`npm test\` passes'`,
    "depute -w run brief.md --timeout 10m --budget-usd 2 --detach",
    'depute run "Draft a commit message" --via auto --expect 30s --now',
    "cat brief.md | depute run - --json",
  ],
  async run([argument], options, context) {
    const via = transportOf(options);
    const { worker, remote, branch } = options;
    const after = options.after?.flatMap((ids) => ids.split(",")).map((id) => id.trim());
    const place = { ...placeOf(options), remote, branch, labels: namesIn(options.labels) };
    const request = { ...taskOptionsOf(options), ...place, worker, after, ...(await briefOf(argument)) };
    if (via && options.via === "auto" && !options.quiet) note(`Via ${via.transport}: ${via.reason}`);
    const depute = await context.open();
    if (options["dry-run"]) {
      const plan = await depute.plan(request);
      await context.show(plan, async () => (await import("../plan-view.ts")).planView(plan));
      return 0;
    }
    for (const ahead of await Promise.all((after ?? []).map((id) => depute.task(id)))) {
      if (!(await ahead.status()).orphaned) continue;
      const id = shortId(ahead.id);
      note(`Task ${id} has no runner, and this one waits for it: ${context.hint(`resume ${id}`)}`);
    }
    if (via) return (await SENDERS[via.transport]()).send(request, options, context);
    return launch((how) => depute.submit({ ...request, ...how }), options, context);
  },
});
