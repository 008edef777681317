import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import * as z from "../core/schema.ts";
import { oneLine, plain } from "../core/text.ts";
import type { Verification, VerifyOptions } from "../library/api.ts";
import { correctionFor } from "../verify/correction.ts";
import { type Context, usageError } from "./command.ts";
import { EXIT, exitCodeOfReport } from "./exit-codes.ts";
import { printJson } from "./output.ts";

const NOT_YOURS =
  "Changes that were uncommitted before this session were checked too. If one of those is the cause, leave it and say so.";

/** Answers Claude Code's Stop event. Failed work is sent back once a turn; after that the user is told. */
export async function answerStopHook(work: VerifyOptions, context: Context): Promise<number> {
  const event = await readEvent();
  const depute = await context.open();
  const cwd = work.cwd ?? projectAround(event.cwd) ?? event.cwd;
  const result = await depute.verify({ ...work, cwd, transcript: work.transcript ?? event.transcript_path });
  if (result.confidence === "FEEDBACK" && !event.stop_hook_active) {
    const { checks } = await depute.plan({
      file: work.brief,
      goal: work.brief ? undefined : "Verify",
      acceptance: work.acceptance,
      cwd,
    });
    const requirements = checks.map((check) => ({ ...check, section: "acceptance" as const }));
    printJson({ decision: "block", reason: plain(`${correctionFor(result, requirements)}\n\n${NOT_YOURS}`) });
  } else {
    printJson({ systemMessage: summaryOf(result) });
  }
  return EXIT.ok;
}

async function readEvent() {
  const shape = z.object({ transcript_path: z.string(), cwd: z.string(), stop_hook_active: z.optional(z.boolean()) });
  const event = shape.safeParse(process.stdin.isTTY ? undefined : await json(process.stdin).catch(() => undefined));
  if (event.success) return event.data;
  throw usageError("--hook reads Claude Code's Stop event on stdin: JSON with transcript_path and cwd.");
}

/** The event's folder follows the agent's `cd`, into a subfolder or into a worktree. */
function projectAround(folder: string): string | undefined {
  const project = process.env.CLAUDE_PROJECT_DIR;
  if (folder === project || existsSync(join(folder, ".git"))) return folder;
  return folder === dirname(folder) ? project : projectAround(dirname(folder));
}

function summaryOf(result: Verification): string {
  const open = result.claims.filter(({ kind, verdict }) =>
    kind === "user_requirement" ? verdict !== "PASS" : kind !== "tool_execution" && verdict === "FAIL",
  );
  return [
    `depute: ${result.confidence}${exitCodeOfReport(result) === EXIT.ok ? "" : ". A person should look."}`,
    ...open.map(({ verdict, text, evidence }) => `${verdict} ${oneLine(text)}: ${oneLine(evidence, 200)}`),
  ].join("\n");
}
