import * as z from "../core/schema.ts";
import { defineTool } from "./define.ts";
import { DEFAULT_SECONDS, LONGEST_SECONDS } from "./terminal.ts";

export const processTool = defineTool({
  name: "process",
  toolset: "terminal",
  afterCrash: "adopt",
  description:
    "Manage your background commands, which end with your task. wait blocks until exit or timeout (seconds): " +
    "prefer it to repeated polls. log gives limit lines from offset, or the last ones. " +
    "write sends data to stdin, submit adds a newline, close ends the input.",
  input: () =>
    z.object({
      action: z.enum(["list", "poll", "log", "wait", "kill", "write", "submit", "close"]),
      session_id: z.optional(z.string()),
      data: z.optional(z.string()),
      timeout: z.optional(z.number().check(z.nonnegative())),
      offset: z.optional(z.int()),
      limit: z.optional(z.int().check(z.positive())),
    }),
  async run({ action, session_id, data = "", timeout = DEFAULT_SECONDS, offset, limit = 200 }, context) {
    const background = await import("../host/background.ts");
    if (action === "list") return { processes: background.backgroundCommands(context).map(background.describe) };
    const command = background.findBackground(session_id, context);
    switch (action) {
      case "poll":
        return background.poll(command, context);
      case "log":
        return background.log(command, offset, limit, context);
      case "wait":
        return background.waitFor(command, Math.min(timeout, LONGEST_SECONDS) * 1000, context);
      case "kill":
        return background.kill(command, context);
      case "write":
        return background.sendInput(command, data, context);
      case "submit":
        return background.sendInput(command, `${data}\n`, context);
      case "close":
        return background.closeInput(command);
    }
  },
});
