import { DeputeError } from "../../core/errors.ts";
import { answers, stopServer } from "../../doors/server/control.ts";
import { planServer } from "../../doors/server/plan.ts";
import { findServer } from "../../doors/server/record.ts";
import { defineCommand } from "../command.ts";
import { launchServer, REPLACE, SERVER_OPTIONS, statusOf, whereIs } from "../gateway.ts";
import { sandboxOf, settingsOf } from "../globals.ts";

export const command = defineCommand({
  arguments: [],
  options: { ...SERVER_OPTIONS, ...REPLACE },
  examples: ["depute gateway start", "depute -p coder gateway start --cwd ~/api"],
  async run(_, options, { show, hint }) {
    const settings = await settingsOf(options);
    const sandbox = sandboxOf(options);
    const { cwd, host, port } = planServer(settings, options.cwd);
    if (options.replace) await stopServer(settings);
    const running = findServer(settings.home);
    if (running) {
      const isMoved = (options.cwd && cwd !== running.cwd) || host !== running.host || (port && port !== running.port);
      const problem = isMoved ? "is not set up as asked" : !(await answers(running.url)) && "does not answer";
      const next = `Run: ${hint("gateway start --replace")}`;
      if (problem) throw new DeputeError("conflict", `The server ${whereIs(running)}, ${problem}. ${next}`);
    }
    const server = running ?? (await launchServer(settings, cwd, sandbox));
    await show(await statusOf(settings, server), () => `${running ? "Already running" : "Started"} ${whereIs(server)}`);
  },
});
