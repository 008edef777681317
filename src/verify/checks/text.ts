import { type AnswerCheck, type Finding, fail, forJudge, pass } from "../check.ts";
import { hasPlaceholder } from "../grammar/subjects.ts";

/** Whether `text` says `wanted`. "15" does not say "5". "v20.1" and "not ok" leave "v20" and "ok" in doubt. */
export function says(text: string, wanted: string): "yes" | "no" | "doubtful" {
  const literal = wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const before = /^\d/.test(wanted) ? "(?<![\\w.]|(?<!\\w)-|\\d,(?=\\d{3}))" : /^\w/.test(wanted) ? "(?<!\\w)" : "";
  const after = /\d$/.test(wanted) ? "(?!\\w|\\.\\d|,\\d{3})" : /\w$/.test(wanted) ? "(?!\\w)" : "";
  if (new RegExp(`(?<!\\b(?:[Nn]ot|NOT) )${before}${literal}${after}`).test(text)) return "yes";
  if (hasPlaceholder(wanted)) return "doubtful";
  if (wanted.includes("\\n")) return text.includes(wanted.replaceAll("\\n", "\n")) ? "yes" : "no";
  return text.includes(wanted) && !/^-?[\d.]+$/.test(wanted) ? "doubtful" : "no";
}

export function checkAnswer({ text, negated }: AnswerCheck, answer: string): Finding {
  const said = says(answer, text);
  if (said === "doubtful")
    return forJudge(
      `the answer may or may not say \`${text}\`: it has no plain match`,
      "Decide if the answer says it.",
    );
  if (negated && said === "no" && answer.toLowerCase().includes(text.toLowerCase()))
    return forJudge(`the answer has \`${text}\` in another case or inside a number`, "Decide if that counts.");
  const summary = `the answer ${said === "yes" ? "contains" : "does not contain"} \`${text}\``;
  return (said === "yes") === negated ? fail(summary) : pass(summary);
}
