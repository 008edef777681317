import { createJudge, type JudgeJournal } from "../../agent/judge/index.ts";
import { answerOf } from "../../core/answer.ts";
import { hasCode } from "../../core/errors.ts";
import type { Report } from "../../core/report.ts";
import type { TaskState } from "../../core/state.ts";
import type { Store } from "../../core/store.ts";
import type { TaskContext } from "../../core/worker.ts";
import type { Workspace } from "../../core/workspace.ts";
import { authorshipOf } from "../../engine/authorship.ts";
import { verifyWork } from "../../verify/index.ts";
import type { Judge } from "../../verify/work.ts";
import { transcriptOf } from "../sessions.ts";
import type { Setup } from "../setup.ts";

export { correctionFor } from "../../verify/index.ts";

/** The judge's model, unless it is turned off. With no model configured at all, there is no judge either. */
function judgeModel({ settings, modelNamed }: Setup, workersModel?: string) {
  const { judge } = settings.config.verify;
  if (typeof judge === "string") return modelNamed(judge);
  try {
    return judge ? modelNamed(workersModel) : undefined;
  } catch (error) {
    if (hasCode(error, "invalid_config")) return undefined;
    throw error;
  }
}

export function judgeFor(
  setup: Setup,
  journal: JudgeJournal,
  hasTerminal: boolean,
  workersModel?: string,
): Judge | undefined {
  const model = judgeModel(setup, workersModel);
  return model && createJudge({ model, mask: setup.mask, hasTerminal, journal });
}

interface Subject {
  readonly id: string;
  readonly state: Readonly<TaskState>;
  readonly workspace: Workspace;
}

/** Whoever may read no file through the agent must not learn of the host's files through a bullet either. */
const confined = (workspace: Workspace): Workspace => ({
  ...workspace,
  policy: {
    ...workspace.policy,
    sandbox: true,
    writable: [workspace.cwd],
    readOnly: [],
    hidden: ["/", ...workspace.policy.hidden],
  },
});

export async function verifyTask(
  setup: Setup,
  store: Store,
  { id, state, workspace }: Subject,
  journal: JudgeJournal,
  signal: AbortSignal,
): Promise<Report> {
  const { spec, baseline } = state;
  const canRunCommands = !spec.checksRunNothing;
  return verifyWork({
    requirements: spec.brief.requirements,
    workspace: canRunCommands || spec.tools.includes("read_file") ? workspace : confined(workspace),
    baseline: baseline?.snapshot,
    ...(await authorshipOf(store, id, state, workspace)),
    startCommit: baseline?.commit,
    startedAt: baseline?.at,
    inventory: baseline?.inventory,
    answer: answerOf(state),
    transcript: await transcriptOf(store, id, { wholeSession: spec.keepsBaseline }),
    canRunCommands,
    checks: setup.settings.config.verify.checks,
    judge: judgeFor(setup, journal, canRunCommands && spec.tools.includes("terminal"), spec.model),
    mask: setup.mask,
    signal,
  });
}

/** The judge's steps go into its task's journal, so that they survive a crash and count in its cost and budget. */
export const journalWithin = (task: TaskContext): JudgeJournal => ({
  earlier: [...task.state.judgeJournal],
  budget: task.state.spec.budget,
  progress: () => task.progress(),
  reserve: (bid) => task.reserve(bid),
  record: (events) => task.record(...events.map((event) => ({ type: "judge.stepped", event }) as const)),
});
