import { once } from "node:events";
import { startStdioBridge } from "../../doors/bridge/stdio.ts";
import { defineCommand } from "../command.ts";
import { sandboxOf } from "../globals.ts";
import { trapSignals } from "../signals.ts";

export const command = defineCommand({
  arguments: [],
  options: {
    cwd: { value: "DIR", help: "The folder that tasks work in" },
    "no-sandbox": { help: "Run commands with your full rights" },
  },
  examples: ["depute mcp", "depute mcp --cwd ~/code/app"],
  async run(_, options, { open }) {
    const sandbox = sandboxOf(options);
    const depute = await open();
    const closing = new AbortController();
    const ended = Promise.race([trapSignals(), once(process.stdin, "end").then(() => undefined)]);
    const stop = await startStdioBridge({
      depute,
      cwd: options.cwd ?? ".",
      sandbox,
      closing: closing.signal,
      log: (level, message, fields) =>
        void process.stderr.write(`${depute.mask(JSON.stringify({ level, message, ...fields }))}\n`),
    });
    const interruption = await ended;
    closing.abort();
    await stop();
    return interruption?.exitCode ?? 0;
  },
});
