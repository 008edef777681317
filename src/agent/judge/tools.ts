import { invalidInput } from "../../core/errors.ts";
import * as z from "../../core/schema.ts";
import type { Tool } from "../../core/tool.ts";
import type { TaskToolContext } from "../../core/worker.ts";
import { shorten } from "../../host/output.ts";
import { defineTool } from "../../tools/define.ts";
import { readFile } from "../../tools/read-file.ts";
import { searchFiles } from "../../tools/search-files.ts";
import { DEFAULT_SECONDS } from "../../tools/terminal.ts";
import type { Submitted } from "../../verify/citations.ts";
import type { Bench } from "./bench.ts";

export type JudgeTool = Tool<TaskToolContext>;

export const SUBMIT = "submit_verdicts";
/** The last steps are kept for submitting and mending. */
export const CLOSING_STEPS = 3;
const WARNING_STEPS = 3;
const LONGEST_SECONDS = 600;
const OUTPUT_CHARS = 12_000;
const ANSWER_CHARS = 40_000;

const terminalOn = (bench: Bench) =>
  defineTool({
    name: "terminal",
    afterCrash: "rerun",
    description:
      "Run a bash command in a disposable copy of the work. Each starts in the working folder, and whatever it leaves " +
      "running is killed. Files that you add stay for later commands, but read_file and search_files do not see them. " +
      "A command that changes the worker's files cannot be cited, and resets the copy.",
    input: z.object({
      command: z.string(),
      timeout: z.optional(z.number().check(z.positive(), z.describe(`Seconds; default ${DEFAULT_SECONDS}`))),
    }),
    async run({ command, timeout = DEFAULT_SECONDS }, { mask }) {
      const ran = await bench.run(command, Math.min(timeout, LONGEST_SECONDS) * 1000);
      return {
        output: shorten(mask(ran.output), OUTPUT_CHARS),
        exit_code: ran.exitCode,
        ...(ran.timedOut && { timed_out: true }),
        ...(ran.altered.length > 0 && { altered: ran.altered.slice(0, 10) }),
      };
    },
  });

const readerOf = (answer: string) =>
  defineTool({
    name: "read_answer",
    readOnly: true,
    description: "Read the worker's answer, for a bullet that asks for information. It is a claim, not evidence.",
    input: z.object({ offset: z.optional(z.int().check(z.nonnegative(), z.describe("In characters"))) }),
    run({ offset = 0 }, { mask }) {
      const whole = mask(answer);
      const end = offset + ANSWER_CHARS;
      return { answer: whole.slice(offset, end).toWellFormed(), ...(end < whole.length && { next_offset: end }) };
    },
  });

/** Puts the call's id in its result, since most providers never show a model its ids, and counts the steps down. */
const citable = (tool: JudgeTool): JudgeTool => ({
  ...tool,
  async call(input, context) {
    const { spec, steps } = context.task.state;
    const left = spec.maxIterations - CLOSING_STEPS - steps;
    if (left < 0) throw invalidInput(`You have no steps left for looking. Call ${SUBMIT} now.`);
    const note = left <= WARNING_STEPS ? `${left} more steps, then you must call ${SUBMIT}.` : undefined;
    return Object.assign({ call_id: context.callId, note }, await tool.call(input, context));
  },
});

export const toolsForLooking = (bench: Bench | undefined, answer: string | undefined): JudgeTool[] =>
  [readFile, searchFiles, ...(bench ? [terminalOn(bench)] : []), ...(answer ? [readerOf(answer)] : [])].map(citable);

const optionalText = z.nullish(z.string());
const verdicts = z.array(
  z.object({
    claim_id: z.string(),
    reason: z.string().check(z.describe("What you tried and what you saw, in a sentence or two")),
    citations: z.nullish(z.array(z.object({ path: optionalText, call_id: optionalText, quote: optionalText }))),
    verdict: z.enum(["PASS", "FAIL", "UNSURE"]),
  }),
);

export const submitTool = (receive: (submitted: readonly Submitted[]) => unknown): JudgeTool =>
  defineTool({
    name: SUBMIT,
    afterCrash: "rerun",
    description:
      "Give your verdict on every bullet, once you have seen the results that it rests on. This ends your work.",
    input: z.object({ verdicts }),
    run: (input) => receive(input.verdicts),
  });
