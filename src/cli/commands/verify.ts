import { resolve } from "node:path";
import { plain } from "../../core/text.ts";
import type { Verification, VerifyOptions } from "../../library/api.ts";
import { defineCommand, type Options, usageError } from "../command.ts";
import { exitCodeOfReport } from "../exit-codes.ts";
import { note } from "../output.ts";
import { placeOf, TASK_OPTIONS } from "../task-options.ts";
import { reportOf } from "../task-view.ts";

const OPTIONS = {
  brief: { value: "FILE", help: "What the agent was asked to do" },
  accept: TASK_OPTIONS.accept,
  transcript: { value: "FILE", help: "The agent's transcript, in any format that depute reads" },
  cwd: { value: "DIR", help: "The folder that holds the work. Without it, only the transcript is read" },
  base: { value: "REF", help: "The commit that the work started from" },
  hook: { help: "Act as a Claude Code Stop hook" },
} as const satisfies Options;

export const command = defineCommand({
  arguments: ["[ID]"],
  options: OPTIONS,
  examples: [
    "depute verify 3f2a9c1e",
    "depute verify --brief brief.md --cwd . --base origin/main",
    "depute verify --brief brief.md --transcript session.jsonl --json",
  ],
  async run([id], options, context) {
    async function show(result: Verification) {
      const cost = result.cost ? { ...result.cost, expensiveToolsUsed: result.expensive_tools } : undefined;
      await context.show(result, () => reportOf(result, cost, result.brief));
      for (const caveat of result.caveats) note(plain(caveat));
      return exitCodeOfReport(result);
    }

    if (id !== undefined) {
      const extra = Object.keys(OPTIONS).find((name) => name in options);
      if (extra) throw usageError(`A task is checked as it was submitted. Leave out --${extra}, or the id "${id}".`);
      return show(await (await context.open()).verify(id));
    }

    const { brief, accept, transcript, cwd, base, hook } = options;
    const work: VerifyOptions = {
      brief: brief && resolve(brief),
      acceptance: accept,
      transcript: transcript && resolve(transcript),
      cwd,
      base,
      sandbox: placeOf(options).sandbox,
    };
    if (!brief && !accept && (hook || !transcript))
      throw usageError("Give a task's id, or say what was asked with --brief or --accept. See: depute verify --help");
    if (hook) return (await import("../stop-hook.ts")).answerStopHook(work, context);
    if (!cwd && (base !== undefined || !transcript))
      throw usageError(
        `Name the folder that holds the work with --cwd DIR${base ? "" : ", or give --transcript FILE"}.`,
      );
    return show(await (await context.open()).verify(work));
  },
});
