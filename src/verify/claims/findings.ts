import type { Transcript } from "../../core/transcript.ts";
import { type Check, type FileCheck, type Finding, fail, unsure } from "../check.ts";
import { checkAnswer } from "../checks/text.ts";
import { forbiddenEdit } from "./edits.ts";
import { type Action, historyOf, mayChange } from "./history.ts";
import { judgeCommand, judgeNamed } from "./runs.ts";
import { within } from "./shell.ts";

const NEEDS_WORKSPACE = "a transcript cannot show this. Pass --cwd, so that the files can be checked";

/** A transcript never shows the whole of a folder, so a file is only ever known to be gone. */
function judgeFile({ path, negated }: FileCheck, history: readonly Action[]): Finding {
  const wanted = within(".", path);
  const last = history.findLast((action) => action.opaque || action.changed.includes(wanted));
  const removed = last?.step?.argv[0] === "rm" && last.step.unmasked && last.call.exitCode === 0;
  const isFinal = removed && history.findLast(mayChange) === last;
  return isFinal && !negated ? fail(`${path} was removed`) : unsure(`${path}: ${NEEDS_WORKSPACE}`);
}

/** What can be said of work that left no workspace to look at. */
export function findingsFromTranscript(
  checks: readonly Check[],
  transcript: Transcript,
  settings: { readonly checks: Readonly<Record<string, string>> },
): Finding[] {
  return checks.flatMap((check) => {
    if (check.kind === "answer") return checkAnswer(check, transcript.answer);
    if (transcript.tier !== "T2") return unsure("the transcript does not show every call. Pass a full one, or --cwd");
    const history = historyOf(transcript);
    switch (check.kind) {
      case "command":
        return judgeCommand(check.command, check, history);
      case "named": {
        const command = settings.checks[check.name];
        return command ? judgeCommand(command, { exit: 0 }, history) : judgeNamed(check.name, history);
      }
      case "file":
        return judgeFile(check, history);
      default: {
        const path =
          check.rule === "untouched" || check.rule === "confined" ? forbiddenEdit(check, history) : undefined;
        return path ? fail(`the transcript shows a change to ${path}`) : unsure(NEEDS_WORKSPACE);
      }
    }
  });
}
