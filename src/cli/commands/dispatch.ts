import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseBrief } from "../../brief/index.ts";
import { checkScope } from "../../brief/scope.ts";
import { messageOf } from "../../core/errors.ts";
import { plain } from "../../core/text.ts";
import { goalOf } from "../../library/specs/root.ts";
import { bridgeNamed, DEFAULT_BRIDGE } from "../../library/workers.ts";
import { connectBridge } from "../../workers/bridge/client.ts";
import { QUIET } from "../attend.ts";
import { defineCommand, usageError } from "../command.ts";
import { settingsOf } from "../globals.ts";
import { LAUNCH_OPTIONS, launch } from "../launch.ts";
import { note } from "../output.ts";
import { textOf } from "../stdin.ts";
import { TASK_OPTIONS, taskOptionsOf } from "../task-options.ts";

function requireScope(text: string, force: boolean | undefined): void {
  const { verdict, reasons } = checkScope(text);
  const finding = `Scope: ${verdict} (${reasons.join("; ")}).`;
  if (verdict === "SPLIT" && !force) {
    throw usageError(`${finding} Split the brief, add a \`## Delegation plan\`, or send it as it is with --force.`);
  }
  if (verdict !== "OK") note(`${finding} A smaller task is likelier to finish.`);
}

export const command = defineCommand({
  arguments: ["FILE|-"],
  options: {
    worker: { value: "NAME", help: "A bridge from `workers` (default: the one at $HERMES_MCP_URL)" },
    force: { help: "Send a brief that the scope check would split" },
    accept: TASK_OPTIONS.accept,
    timeout: TASK_OPTIONS.timeout,
    "max-loops": { value: "N", help: "The most corrections to send to a host that sends none of its own" },
    ...LAUNCH_OPTIONS,
    ...QUIET,
  },
  examples: ["depute dispatch brief.md", "depute dispatch brief.md --worker far --detach"],
  async run([argument], options, context) {
    if (options.worktree) throw usageError("The host decides where the work is done. Leave out --worktree.");
    const { worker = DEFAULT_BRIDGE, profile, force } = options;
    const request = { ...taskOptionsOf(options), worker };
    const goal = argument === "-" ? await textOf(argument) : goalOf(undefined, resolve(argument));
    if ((await parseBrief({ goal, acceptance: options.accept })).requirements.length === 0) {
      throw usageError("The brief has no acceptance bullets, so nothing could be verified. Add `## Acceptance`.");
    }
    requireScope(goal, force);

    const settings = await settingsOf({ profile });
    const bridge = await connectBridge(bridgeNamed(settings, worker)).catch((error) => {
      throw usageError(plain(messageOf(error)));
    });
    await bridge.close();

    // The work is on the host, so the current folder plays no part in it.
    const cwd = join(settings.home, "workspaces", "remote");
    mkdirSync(cwd, { recursive: true, mode: 0o700 });
    const depute = await context.open();
    return launch((how) => depute.submit({ ...request, goal, cwd, ...how }), options, context);
  },
});
