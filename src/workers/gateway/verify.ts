import { answerOf } from "../../core/answer.ts";
import type { Report } from "../../core/report.ts";
import type { Mask } from "../../core/secrets.ts";
import type { Transcript } from "../../core/transcript.ts";
import type { TaskContext } from "../../core/worker.ts";
import { changesBetween, takeSnapshot } from "../../host/snapshot.ts";
import { verifyTranscript } from "../../verify/index.ts";

/** Resolves with `undefined` if the work was done in the task's own folder, where the verifier can see it. */
export async function verifyRemote({ state, workspace }: TaskContext, mask: Mask): Promise<Report | undefined> {
  const { requirements } = state.spec.brief;
  const changes =
    state.baseline && (await changesBetween(workspace, state.baseline.snapshot, await takeSnapshot(workspace)));
  if (changes?.length) return undefined;

  const report = state.notes.gatewayReport as Report | null | undefined;
  const graded = new Set(report?.claims.map(({ text }) => text));
  // The host has already sent its own corrections.
  if (report && requirements.every(({ text }) => graded.has(text))) return { ...report, escalated: true };

  const transcript: Transcript = {
    ...{ format: "gateway", tier: "T0", answer: answerOf(state), answerIndex: 0, hadEffects: true },
    ...{ calls: [], costs: [], caveats: [], expensiveTools: [] },
  };
  return verifyTranscript({ requirements, transcript, checks: {}, mask });
}
