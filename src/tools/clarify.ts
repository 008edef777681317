import { DeputeError } from "../core/errors.ts";
import * as z from "../core/schema.ts";
import { defineTool } from "./define.ts";
import { interruptionOf } from "./interruption.ts";

export interface Question {
  readonly taskId: string;
  readonly question: string;
  readonly choices: readonly string[];
  /** The answer may name several of the choices. */
  readonly multiSelect: boolean;
}

export type OnClarify = (question: Question, signal: AbortSignal) => Promise<string>;

export function createClarify(onClarify: OnClarify | undefined) {
  return defineTool({
    name: "clarify",
    toolset: "clarify",
    // Not read-only, so that two questions are never asked at once.
    afterCrash: "rerun",
    description: "Ask the user one question and wait. Only for a decision that matters and that you cannot look up.",
    input: () =>
      z.object({
        question: z.string().check(z.trim(), z.minLength(1)),
        choices: z.optional(z.array(z.string()).check(z.maxLength(4))),
        multi_select: z.optional(z.boolean()),
      }),
    async run({ question, choices = [], multi_select = false }, context) {
      if (!onClarify) {
        throw new DeputeError("invalid_input", "Nobody can answer here. Decide yourself, and say what you assumed.");
      }
      const { unlessAborted } = await import("../host/deadline.ts");
      const { taskId, mask } = context;
      const asked = { taskId, question: mask(question), choices: choices.map(mask), multiSelect: multi_select };
      const signal = interruptionOf(context);
      const answer = await unlessAborted(signal, async () => onClarify(asked, signal));
      return { question, choices_offered: choices, user_response: answer.trim() };
    },
  });
}
