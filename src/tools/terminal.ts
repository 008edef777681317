import * as z from "../core/schema.ts";
import { defineTool } from "./define.ts";

export const DEFAULT_SECONDS = 180;
export const LONGEST_SECONDS = 24 * 60 * 60;

export const terminal = defineTool({
  name: "terminal",
  toolset: "terminal",
  afterCrash: "adopt",
  description:
    "Run a bash command; returns its output (stderr included) and exit_code. Your folder and exported variables " +
    "carry over between calls. There is no keyboard: pass flags such as -y. Whatever a command leaves running is " +
    "killed, so start servers with background=true, not &. Put temporary files in $TMPDIR.",
  input: () =>
    z.object({
      command: z.string(),
      timeout: z.optional(z.number().check(z.positive(), z.describe(`Seconds; default ${DEFAULT_SECONDS}`))),
      workdir: z.optional(z.string().check(z.describe("Folder for this command only"))),
      background: z.optional(z.boolean().check(z.describe("Return a session_id for the process tool at once"))),
    }),
  async run({ timeout = DEFAULT_SECONDS, background, ...request }, context) {
    if (background) {
      const { startInBackground } = await import("../host/background.ts");
      return startInBackground(request, LONGEST_SECONDS * 1000, context);
    }
    const { runInShell } = await import("../host/shell.ts");
    return runInShell(request, Math.min(timeout, LONGEST_SECONDS) * 1000, context);
  },
});
