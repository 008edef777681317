import { answerOf } from "../../core/answer.ts";
import { LOOPBACK } from "../../core/proxy.ts";
import type { Report } from "../../core/report.ts";
import type { Mask } from "../../core/secrets.ts";
import type { Transcript } from "../../core/transcript.ts";
import type { TaskContext } from "../../core/worker.ts";
import { changesBetween, takeSnapshot } from "../../host/snapshot.ts";
import { verifyTranscript } from "../../verify/index.ts";

/** Resolves with `undefined` if the work was done in the task's own folder, where the verifier can see it. */
export async function verifyRemote(task: TaskContext, url: string, mask: Mask): Promise<Report | undefined> {
  const { state, workspace } = task;
  const { requirements } = state.spec.brief;
  const report = state.notes.gatewayReport as Report | null | undefined;
  const graded = new Set(report?.claims.map(({ text }) => text));
  // The host has already sent its own corrections.
  if (report && requirements.every(({ text }) => graded.has(text))) return { ...report, escalated: true };

  // While another machine works, a change in this folder is somebody else's.
  const baseline = LOOPBACK.test(new URL(url).hostname) ? state.baseline : undefined;
  if (baseline && (await changesBetween(workspace, baseline.snapshot, await takeSnapshot(workspace))).length > 0) {
    await task.record({ type: "worker.noted", notes: { gatewayWorkedHere: true } });
    return undefined;
  }

  const transcript: Transcript = {
    ...{ format: "gateway", tier: "T0", answer: answerOf(state), answerIndex: 0, hadEffects: true },
    ...{ calls: [], costs: [], caveats: [], expensiveTools: [] },
  };
  return verifyTranscript({ requirements, transcript, checks: {}, mask });
}

/** Nothing shows that the gateway's work is in the task's own folder. */
export const workedElsewhere = ({ notes }: TaskContext["state"]): boolean =>
  notes.gatewaySent !== undefined && !notes.gatewayWorkedHere;
