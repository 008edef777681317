import { answerOf } from "../../core/answer.ts";
import { DeputeError } from "../../core/errors.ts";
import type { Report } from "../../core/report.ts";
import type { Mask } from "../../core/secrets.ts";
import type { Transcript } from "../../core/transcript.ts";
import type { TaskContext } from "../../core/worker.ts";
import { isFault } from "./client.ts";
import type { Link } from "./link.ts";
import { notesOf } from "./notes.ts";

export interface Grading {
  /** `verify.checks` */
  readonly checks: Readonly<Record<string, string>>;
  readonly mask: Mask;
}

const textOnly = (answer: string): Transcript => ({
  format: "bridge",
  tier: "T0",
  caveats: ["The host gave no transcript."],
  answer,
  answerIndex: 0,
  calls: [],
  hadEffects: true,
  costs: [],
  expensiveTools: [],
});

async function fetchTranscript(link: Link, session_id: string, signal: AbortSignal) {
  const reply = await link.call("hermes_transcript", { session_id }, signal).catch((error) => {
    if (!isFault(error, "refused")) throw error;
  });
  if (typeof reply?.jsonl !== "string" || !reply.jsonl.trim()) return undefined;
  return (await import("../../verify/transcripts/index.ts")).readTranscriptText(reply.jsonl);
}

/** Takes a depute host's own report. Any other host's work is graded here, from its transcript. */
export async function gradeRemote(
  task: TaskContext,
  link: Link,
  grading: Grading,
  signal: AbortSignal,
): Promise<Report> {
  const { sent, ended } = notesOf(task);
  const { requirements } = task.state.spec.brief;
  if (sent || ended?.owner !== task.id) throw new DeputeError("host_failed", "The host has given no result.");

  if (ended.hostVerifies) {
    const { report } = ended;
    const graded = report?.claims.filter(({ kind }) => kind === "user_requirement").length ?? 0;
    if (!report || graded < requirements.length) {
      throw new DeputeError("host_failed", `The host graded ${graded} of ${requirements.length} bullets.`);
    }
    // The host has already sent every correction that it allows.
    return { ...report, escalated: report.confidence === "FEEDBACK" };
  }

  const transcript = ended.session_id ? await fetchTranscript(link, ended.session_id, signal) : undefined;
  const { verifyTranscript } = await import("../../verify/index.ts");
  const account = { ...grading, requirements, transcript: transcript ?? textOnly(answerOf(task.state)) };
  return { ...(await verifyTranscript(account)), escalated: !transcript || ended.status !== "completed" };
}
