import type { Round, TaskState } from "./state.ts";

const REPORT_CHARS = 400;
const POINTS_BACK = /\b(above|earlier|previous(ly)?|already)\b/i;

/** The final answer, or as much of one as there is. */
export function answerOf({ round, earlierRound }: Readonly<TaskState>): string {
  return answerIn(round) || (earlierRound ? answerIn(earlierRound) : "");
}

function answerIn({ replies }: Round): string {
  const texts: string[] = [];
  let continues = false;
  for (const { message, cutOff } of replies) {
    if (!message.text.trim()) continue;
    texts.push((continues ? texts.pop() : "") + message.text);
    continues = cutOff === true && message.calls.length === 0;
  }
  const last = texts.pop() ?? "";
  // Models often write their report, make one more call, and end on "see above". The reader sees only the end.
  const candidates = POINTS_BACK.test(last) ? texts : texts.slice(-1);
  const report = candidates.findLast((text) => text.length >= Math.max(REPORT_CHARS, 3 * last.length));
  return report ? `${report}\n\n${last}` : last;
}
