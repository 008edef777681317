import { portOf } from "../../doors/server/address.ts";
import { portHolder } from "../../doors/server/ports.ts";
import { findServer } from "../../doors/server/record.ts";
import { defineCommand } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { statusOf, whereIs } from "../gateway.ts";
import { settingsOf } from "../globals.ts";

export const command = defineCommand({
  arguments: [],
  options: {},
  examples: ["depute gateway status", "depute -p coder gateway status --json"],
  async run(_, options, { show, hint }) {
    const settings = await settingsOf(options);
    const server = findServer(settings.home);
    const status = await statusOf(settings, server);
    await show(status, async () => {
      if (server) return `Running ${whereIs(server)}${status.healthy ? "" : `, but not answering. See ${status.log}`}`;
      const port = portOf(settings.env);
      const holder = await portHolder(port);
      return holder
        ? `Not running. Its port, ${port}, is held by ${holder.name} (pid ${holder.pid}).`
        : `Not running. To start it: ${hint("gateway start")}`;
    });
    return status.healthy ? EXIT.ok : EXIT.failed;
  },
});
