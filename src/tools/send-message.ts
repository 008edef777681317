import type { Settings } from "../config/index.ts";
import * as z from "../core/schema.ts";
import { defineTool } from "./define.ts";
import { interruptionOf } from "./interruption.ts";

export function createSendMessage(settings: Settings) {
  const names = Object.keys(settings.config.messaging.targets);
  return defineTool({
    name: "send_message",
    toolset: "messaging",
    description: `Post a message, when the user asked for that. It cannot be taken back. Targets: ${names.join(", ")}.`,
    input: () =>
      z.object({
        action: z.optional(z.enum(["send", "list"])),
        target: z.optional(z.string()),
        message: z.optional(z.string()),
      }),
    async run({ action, target = names.length === 1 ? names[0] : undefined, message = "" }, context) {
      if (action === "list") return { targets: names };
      const { postMessage } = await import("./webhooks.ts");
      await postMessage(settings, {
        target: target ?? "",
        text: context.mask(message),
        signal: interruptionOf(context),
      });
      return { success: true, target };
    },
  });
}
