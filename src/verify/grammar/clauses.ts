import { SPAN, whole } from "./spans.ts";
import { NAME } from "./subjects.ts";

const ID = /^(?:(?:#\d+|[A-Z]{1,4}-?\d+(?:\.\d+)*|\d+(?:\.\d+)+|\[(?:P|[A-Z]+-?\d+)\])[:.)]? (?:[-–—] )?)+/;
const TOPIC = `${NAME}|testing|types|unit|quality|code|gates?|checks?|verify|verification|validation|acceptance|command|required|output|files?|result|ci|constraints?|scope|important|dependencies|git`;
/** Only a label that claims nothing is dropped: "Tests:" is, "Handles Unicode:" is not. */
const EMPTY_LABEL = new RegExp(`^(?:(?:${TOPIC}) ?)+(?::| [-–—]) (?!(?:pass(?:es|ing)?|green|clean)\\b)`, "i");
const PREAMBLE = /^(?:ensure|verify|confirm|make sure|check)(?: that)? /i;

/** Takes off what does not change the meaning: emphasis, ticks, ids, empty labels, the full stop. */
export const undecorate = (prose: string): string =>
  prose
    .replace(/(?<!\S)\*\*(?=[^\s/])(.+?)\*\*/g, "$1")
    .replace(/✅|✓|✔|☑|\uFE0F/g, "")
    .replaceAll("：", ": ")
    .replace(/\s+/g, " ")
    .trim()
    .replace(ID, "")
    .replace(EMPTY_LABEL, "")
    .replace(PREAMBLE, "")
    .replace(/(?<![\s.])[.!;]$/, "");

const JOINT = /(,? and |, |; |(?<=[^\s.])\. | & | \+ )/i;
const LONGEST_LIST = 30;
const LONE = whole(`${SPAN}|(?:all )?(?:the )?(?:existing )?(?:${NAME})`);
const PLURAL_PREDICATE = new RegExp(
  `^(?:${SPAN}|(?:the )?(?:${NAME})) ((?:all|both|pass|succeed|exist|exit|are|do|contain|must|should|still)\\b.*)`,
  "i",
);
const LAST_OBJECT = new RegExp(`(?<=(?:(?:contain|include|print|output)s?|pass:) )${SPAN}$`, "i");

/** Cuts at every joint but those inside a list that a row reads whole: "Do not touch a.ts, b.ts and c.ts". */
function split(prose: string, isRead: (clause: string) => boolean): string[] {
  const pieces = prose.split(JOINT);
  const clauses: string[] = [];
  for (let from = 0; from < pieces.length; ) {
    let to = Math.min(pieces.length, from + 2 * LONGEST_LIST + 1);
    while (to > from + 1 && !isRead(pieces.slice(from, to).join(""))) to -= 2;
    clauses.push(pieces.slice(from, to).join(""));
    from = to + 1;
  }
  return clauses;
}

/** Splits at "and" and punctuation, and spells lists out: "`a` and `b` exist" is two clauses with a verb each. */
export function clausesOf(prose: string, isRead: (clause: string) => boolean): string[] {
  const clauses = split(prose, isRead);
  let predicate: string | undefined;
  for (let index = clauses.length - 1; index >= 0; index--) {
    const clause = clauses[index] ?? "";
    if (!LONE.test(clause)) predicate = PLURAL_PREDICATE.exec(clause)?.[1];
    else if (predicate) clauses[index] = `${clause} ${predicate}`;
  }
  const loneSpan = whole(SPAN);
  for (const [index, clause] of clauses.entries()) {
    const previous = clauses[index - 1] ?? "";
    if (loneSpan.test(clause) && LAST_OBJECT.test(previous)) clauses[index] = previous.replace(LAST_OBJECT, clause);
  }
  return clauses;
}
