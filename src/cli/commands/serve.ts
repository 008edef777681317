import { join } from "node:path";
import { resolveModel, writeEnvValue } from "../../config/index.ts";
import { DeputeError, messageOf } from "../../core/errors.ts";
import { stopServer } from "../../doors/server/control.ts";
import { keysOf, newKey } from "../../doors/server/keys.ts";
import { OWNER } from "../../doors/server/owner.ts";
import { planServer } from "../../doors/server/plan.ts";
import { findServer, recordServer } from "../../doors/server/record.ts";
import { startServer } from "../../doors/server/server.ts";
import { defineCommand } from "../command.ts";
import { REPLACE, SERVER_OPTIONS, statusOf, whereIs } from "../gateway.ts";
import { sandboxOf, settingsOf } from "../globals.ts";
import { trapSignals } from "../signals.ts";

export const command = defineCommand({
  arguments: [],
  options: { ...SERVER_OPTIONS, ...REPLACE },
  examples: ["depute serve", "depute -p coder gateway run --replace --cwd ~/api", "depute gateway run --replace"],
  async run(_, options, { open, show, hint }) {
    const settings = await settingsOf(options);
    const { home, config } = settings;
    const sandbox = sandboxOf(options);
    const { host, port, cwd, keys } = planServer(settings, options.cwd);
    if (options.replace) await stopServer(settings);
    const rival = findServer(home);
    if (rival) {
      const next = `Add --replace, or run: ${hint("gateway stop")}`;
      throw new DeputeError("conflict", `This profile's server is already running ${whereIs(rival)}. ${next}`);
    }

    // Before the library reads the home, so that it masks the new key too.
    if (!keys.has(OWNER)) writeEnvValue(home, "API_SERVER_KEY", newKey());
    const depute = await open();
    const interrupted = trapSignals();
    const server = await startServer({ depute, host, port, keys: keysOf(depute.settings), cwd, sandbox });
    const { url, log } = server;
    let forget = () => {};
    try {
      forget = recordServer(home, { url, host, port: server.port, cwd });
      if (!keys.has(OWNER)) log("info", `API_SERVER_KEY was generated, and is in ${join(home, ".env")}`);
      log("info", "listening", { url, host, cwd, profile: settings.profile, pid: process.pid });
      try {
        resolveModel(settings);
      } catch (error) {
        log("warn", `Tasks for the default model will be refused. ${messageOf(error)}`);
      }
      if (options.json) await show(await statusOf(settings, findServer(home)), () => "");
      const { signal } = await interrupted;
      log("info", "draining", { signal, seconds: config.server.drain_seconds });
      await server.close({ drainMs: config.server.drain_seconds * 1000 });
      log("info", "stopped");
    } finally {
      await server.close();
      forget();
    }
  },
});
