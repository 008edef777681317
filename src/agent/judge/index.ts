import type { GradedClaim } from "../../core/report.ts";
import { oneLine } from "../../core/text.ts";
import type { Judge, OpenQuestion } from "../../verify/work.ts";
import { changesOf } from "./dossier.ts";
import { briefChars, type Heard, hear, type JudgeOptions } from "./hearing.ts";

export type { JudgeJournal } from "./context.ts";
export type { JudgeOptions };

const BATCH_SIZE = 12;

/** Hidden bullets are heard apart, so that a reason given for another bullet cannot give them away. */
function batchesOf(questions: readonly OpenQuestion[], chars: number): OpenQuestion[][] {
  const batches: OpenQuestion[][] = [];
  for (const hidden of [false, true]) {
    let batch: OpenQuestion[] = [];
    let room = 0;
    for (const question of questions.filter(({ requirement }) => requirement.hidden === hidden)) {
      const { length } = question.requirement.text;
      if (length >= room || batch.length === BATCH_SIZE) {
        batch = [];
        room = chars;
        batches.push(batch);
      }
      batch.push(question);
      room -= length;
    }
  }
  return batches;
}

/** The built-in agent, with other tools, as the judge of the bullets that checks leave open. */
export function createJudge(options: JudgeOptions): Judge {
  const { model, mask } = options;
  return async (work, questions) => {
    work.signal.throwIfAborted();
    if (questions.length === 0) return [];
    const changes = await changesOf(work, mask);
    const rulings: Record<string, Heard["rulings"][string]> = {};
    let failure: string | undefined;
    // One at a time: probes would fight over ports, and what stops one batch would stop the next.
    for (const batch of batchesOf(questions, briefChars(model) / 4)) {
      const heard = await hear(work, changes, batch, options);
      Object.assign(rulings, heard.rulings);
      failure = heard.failure;
      if (failure) break;
    }

    const cause = failure ? `the judge could not finish: ${oneLine(mask(failure), 500)}` : "the judge gave no verdict";
    return questions.map(({ requirement: { id, text } }): GradedClaim => {
      const claim = { id, kind: "user_requirement", text: mask(text) } as const;
      const ruling = rulings[id];
      if (!ruling) return { ...claim, verdict: "UNSURE", basis: "none", evidence: cause };
      const evidence = failure && ruling.rejected ? `${ruling.evidence}; ${cause}` : ruling.evidence;
      return { ...claim, verdict: ruling.verdict, basis: "judge", evidence };
    });
  };
}
