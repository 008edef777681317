import { stopServer } from "../../doors/server/control.ts";
import { defineCommand } from "../command.ts";
import { statusOf } from "../gateway.ts";
import { settingsOf } from "../globals.ts";

export const command = defineCommand({
  arguments: [],
  options: {},
  examples: ["depute gateway stop -p coder"],
  async run(_, options, { show }) {
    const settings = await settingsOf(options);
    const server = await stopServer(settings);
    await show({ ...(await statusOf(settings, undefined)), stopped: server !== undefined }, () =>
      server ? `Stopped the server at ${server.url} (pid ${server.pid})` : "This profile's server was not running.",
    );
  },
});
