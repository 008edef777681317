import { oneLine } from "../core/text.ts";
import type { Plan } from "../library/api.ts";
import type { PlannedCheck } from "../verify/explain.ts";
import { paint } from "./output.ts";

const DECIDED_BY: Record<PlannedCheck["by"], string | undefined> = {
  check: undefined,
  "check and judge": "the judge decides the rest",
  judge: "the judge decides",
  nothing: "cannot pass: no check or judge can decide it",
};

/** A command is never shortened, since the reader is about to let it run. */
const whole = (text: string) => oneLine(text, text.length);

function linesOf({ id, text, hidden, by, steps, hint }: PlannedCheck): string[] {
  const decider = DECIDED_BY[by];
  const details = [
    ...steps.map(whole),
    ...(decider ? [paint("yellow", decider, process.stdout)] : []),
    ...(hint ? [paint("dim", whole(hint), process.stdout)] : []),
  ];
  return ["", `${id}${hidden ? " (hidden)" : ""}  ${whole(text)}`, ...details.map((line) => `    ${line}`)];
}

export function planView({ title, checks }: Plan): string {
  const byCheck = checks.filter(({ by }) => by === "check").length;
  const summary =
    checks.length > 0
      ? `Checked without a model: ${byCheck} of ${checks.length}.`
      : "There are no bullets, so nothing would be verified. Add some with --accept.";
  return [paint("bold", oneLine(title), process.stdout), ...checks.flatMap(linesOf), "", summary].join("\n");
}
