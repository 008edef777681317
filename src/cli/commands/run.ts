import { isUtf8 } from "node:buffer";
import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { LIMITS } from "../../core/limits.ts";
import { attend, QUIET } from "../attend.ts";
import { defineCommand, usageError } from "../command.ts";
import { shortId } from "../format.ts";
import { note } from "../output.ts";
import { trapSignals } from "../signals.ts";

/** `plan.md` and `./my plan.md` are paths even when they are missing; `Update README.md` is a goal. */
const BRIEF_PATH = /^(\S+|(\.{0,2}|~)\/.*)\.(md|markdown|txt)$/i;

async function readStdin(): Promise<string> {
  if (process.stdin.isTTY) note("Type the brief, then Ctrl-D.");
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > LIMITS.briefBytes)
      throw usageError("The brief on stdin is over the limit of 1 MB. Name files in it instead.");
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  if (!isUtf8(bytes) || bytes.includes(0)) throw usageError("The brief on stdin is not UTF-8 text. Save it as UTF-8.");
  return new TextDecoder().decode(bytes);
}

async function briefOf(argument: string): Promise<{ goal: string } | { file: string }> {
  if (argument === "-") return { goal: await readStdin() };
  const isFile = existsSync(argument) && !statSync(argument).isDirectory();
  return isFile || BRIEF_PATH.test(argument) ? { file: resolve(argument) } : { goal: argument };
}

export const command = defineCommand({
  arguments: ["GOAL|FILE|-"],
  options: {
    accept: { value: "BULLET", repeats: true, help: "What must be true of the result" },
    context: { value: "TEXT", help: "What else the agent should know" },
    cwd: { value: "DIR", help: "The folder to work in (default: this one)" },
    toolsets: { short: "t", value: "A,B", repeats: true, help: "The only toolsets that the agent gets" },
    model: { short: "m", value: "NAME", help: "A name from `models`, or the provider's name for one" },
    writable: { value: "DIR", repeats: true, help: "A further folder that the agent may write to" },
    "max-loops": { value: "N", help: "The most corrections to send" },
    "max-iterations": { value: "N", help: "The most steps that the agent may take" },
    key: { value: "KEY", help: "The same key gives the same task" },
    detach: { help: "Print the task's id and leave it running" },
    ...QUIET,
  },
  examples: [
    `depute run "Fix the failing tests" --accept '\`npm test\` passes'`,
    "depute run brief.md --detach",
    "cat brief.md | depute run - --json",
  ],
  async run([argument], options, context) {
    const brief = await briefOf(argument);
    const depute = await context.open();
    const interrupted = trapSignals();
    const task = await depute.submit({
      ...brief,
      context: options.context,
      acceptance: options.accept,
      cwd: options.cwd,
      toolsets: options.toolsets?.flatMap((list) => list.split(/[\s,]+/)).filter(Boolean),
      model: options.model,
      writable: options.writable?.map((folder) => resolve(folder)),
      sandbox: options["no-sandbox"] || options.yolo ? false : undefined,
      maxLoops: options["max-loops"],
      maxIterations: options["max-iterations"],
      key: options.key,
      detach: options.detach,
      door: "cli",
    });
    if (!options.detach) return attend(task, { interrupted, ctrlC: "stop", quiet: options.quiet }, context);

    await context.show(await task.status(), () => task.id);
    if (!options.quiet) note(`To follow it: ${context.hint(`wait ${shortId(task.id)}`)}`);
    return 0;
  },
});
