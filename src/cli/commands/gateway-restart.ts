import { stopServer } from "../../doors/server/control.ts";
import { planServer } from "../../doors/server/plan.ts";
import { findServer } from "../../doors/server/record.ts";
import { defineCommand } from "../command.ts";
import { launchServer, statusOf, whereIs } from "../gateway.ts";
import { sandboxOf, settingsOf } from "../globals.ts";

export const command = defineCommand({
  arguments: [],
  options: { cwd: { value: "DIR", help: "The folder that tasks work in (default: the running server's)" } },
  examples: ["depute gateway restart -p coder"],
  async run(_, options, { show }) {
    const settings = await settingsOf(options);
    const sandbox = sandboxOf(options);
    const { cwd } = planServer(settings, options.cwd ?? findServer(settings.home)?.cwd);
    await stopServer(settings);
    const server = await launchServer(settings, cwd, sandbox);
    await show(await statusOf(settings, server), () => `Started ${whereIs(server)}`);
  },
});
