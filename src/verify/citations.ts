import type { Requirement } from "../core/brief.ts";
import { messageOf } from "../core/errors.ts";
import type { Verdict } from "../core/report.ts";
import type { Mask } from "../core/secrets.ts";
import { oneLine } from "../core/text.ts";

interface Citation {
  readonly path?: string | null;
  readonly call_id?: string | null;
  readonly quote?: string | null;
}

export interface Submitted {
  readonly claim_id: string;
  readonly verdict: Verdict;
  readonly reason: string;
  readonly citations?: readonly Citation[] | null;
}

/** Something with an id that the judge may quote. */
export interface Source {
  /** `answer` is the worker's word, and `diff` holds text that is gone. `observed` is everything else. */
  readonly kind: "observed" | "answer" | "diff";
  /** How the report names it. */
  readonly label: string;
  readonly text: string;
  /** The call's own text, which its output may merely repeat. */
  readonly input?: string;
  /** Commands before it, which may have written what it prints. */
  readonly earlierInputs?: readonly string[];
  /** The worker made the call, so its text can show that something forbidden was done. */
  readonly byWorker?: boolean;
  readonly isEmptySearch?: boolean;
  /** Why its output says nothing of the work as it stands. */
  readonly flaw?: string;
}

export interface Evidence {
  /** Several, since the worker's calls and the judge's may share an id. */
  sources(id: string): readonly Source[];
  /** A file as the worker left it. Throws, with the reason, if it may not be cited. */
  file(path: string): string;
  readonly mask: Mask;
}

export interface Ruling {
  readonly verdict: Verdict;
  /** One line. */
  readonly evidence: string;
  /** Why the verdict that was submitted does not stand. */
  readonly rejected?: string;
}

type Checked = { readonly shown: string; readonly kind: Source["kind"] } | { readonly fault: string };

const SHORTEST_QUOTE = 5;
const SHORTEST_LONE_WORD = 6;
const FILLER = new Set(
  `and async await class const def default else export exports false for from function import let module new none null
  ok pass passed private public require return self static success that the this true undefined var void with`.split(
    /\s+/,
  ),
);
/** Bullets that can be met by something not being there. */
const ASKS_ABSENCE =
  /\b(no|not|never|none|nothing|without|only|cannot|avoid\w*|remov\w+|delet\w+|drop\w*|gone|free of|un(changed|touched|modified))\b|n['’]t\b/i;
/** Bullets that ask for something to be said. "List endpoint paginates" and "Review comments are addressed" do not. */
const ASKS_WORDS = [
  /^((the|an?|your|each|every) )?(final )?(answer|reply|summary|findings?|recommendations?|explanation)\b/i,
  /\b(in|the final) (the )?(answer|reply)\b/i,
  /^(explains?|describes?|summari[sz]es?|cites?|compares?|recommends?|identif(y|ies)|mentions?|says?)\b/i,
  /^(list|name|state|report)s? (the|an?|all|each|every|which|what|whether|at least)\b/i,
];

const squeezed = (text: string): string => text.replace(/\s+/g, " ").trim();
const wordsOf = (text: string): string[] => text.match(/[\p{L}\p{N}_]+/gu) ?? [];
const unescaped = (text: string): string => text.replace(/\\[nrt]/g, " ").replace(/\\(["\\])/g, "$1");
const unquoted = (text: string): string => squeezed(unescaped(text).replace(/["'`\\]/g, ""));

/** Line ends and indentation may differ, and a quote from a JSON result may keep its escapes. */
function standsIn(text: string, quote: string): boolean {
  const whole = squeezed(text);
  return whole.includes(squeezed(quote)) || whole.includes(squeezed(unescaped(quote)));
}

function isTrivial(quote: string): boolean {
  const text = squeezed(unescaped(quote));
  const { length } = wordsOf(text).filter((word) => !FILLER.has(word.toLowerCase()));
  return length === 0 || text.length < (length === 1 ? SHORTEST_LONE_WORD : SHORTEST_QUOTE);
}

function isEchoed(quote: string, { input = "", earlierInputs = [] }: Source): boolean {
  const bare = unquoted(quote);
  if ([input, ...earlierInputs].some((text) => unquoted(text).includes(bare))) return true;
  // These two can put their words together in any order.
  const printed = new Set(wordsOf(unescaped(input.match(/\b(echo|printf)\b[^;&|\n]*/g)?.join(" ") ?? "")));
  return wordsOf(bare).every((word) => printed.has(word));
}

function checkSource(source: Source, quote: string, verdict: Verdict, { text, section }: Requirement): Checked {
  const { kind, label } = source;
  const absenceCounts = verdict === "FAIL" || section === "out_of_scope" || ASKS_ABSENCE.test(text);
  const confirmed = { kind, shown: `${label}: "${oneLine(quote, 160)}"` };
  if (verdict === "FAIL" && source.byWorker && !isTrivial(quote) && standsIn(source.input ?? "", quote))
    return confirmed;
  if (source.flaw) return { fault: source.flaw };
  if (source.isEmptySearch) {
    return absenceCounts ? { kind, shown: `${label} found nothing` } : { fault: "finding nothing does not show this" };
  }
  if (kind === "diff" && !absenceCounts) return { fault: "cite the file itself, as it is now" };
  if (isTrivial(quote)) return { fault: "the quote is too slight to show anything" };
  if (!standsIn(source.text, quote)) return { fault: "the quote is not in that result" };
  return isEchoed(quote, source) ? { fault: "the quote only repeats the text of a command" } : confirmed;
}

function checkFile(path: string, quote: string, evidence: Evidence): Checked {
  if (isTrivial(quote)) return { fault: "the quote is too slight to show anything" };
  try {
    if (!standsIn(evidence.file(path), quote)) return { fault: "the quote is not in that file as the worker left it" };
    return { kind: "observed", shown: `${oneLine(path, 200)}: "${oneLine(quote, 160)}"` };
  } catch (error) {
    return { fault: messageOf(error) };
  }
}

function check(citation: Citation, verdict: Verdict, requirement: Requirement, evidence: Evidence): Checked {
  const { path, call_id: id } = citation;
  const quote = evidence.mask(citation.quote ?? "");
  const results = [
    ...(path ? [checkFile(path, quote, evidence)] : []),
    ...(id ? evidence.sources(id) : []).map((source) => checkSource(source, quote, verdict, requirement)),
  ];
  const best = results.find((result) => "shown" in result) ?? results[0] ?? { fault: "no such result can be cited" };
  return "fault" in best ? { fault: `${oneLine(path || id || "no path or call_id")}: ${best.fault}` } : best;
}

/** What stands of the verdicts that the judge submitted for one bullet, once their citations are checked. */
export function ruleOn(requirement: Requirement, submitted: readonly Submitted[], evidence: Evidence): Ruling {
  const reject = (rejected: string): Ruling => ({ verdict: "UNSURE", evidence: rejected, rejected });
  const own = submitted.filter(({ claim_id }) => claim_id === requirement.id);
  const [first] = own;
  if (!first) return reject("the judge gave no verdict");
  const { verdict } = first;
  if (own.some((other) => other.verdict !== verdict)) return reject("the judge gave verdicts that disagree");
  const reason = oneLine(evidence.mask(first.reason), 600);
  if (verdict === "UNSURE") return { verdict, evidence: reason || "the judge could not tell" };

  const results = own.flatMap(({ citations }) => citations ?? []).map((c) => check(c, verdict, requirement, evidence));
  const confirmed = results.filter((result) => "shown" in result);
  const faults = results.flatMap((result) => ("fault" in result ? result.fault : []));
  const restsOnWord = verdict === "PASS" && confirmed.length > 0 && confirmed.every(({ kind }) => kind === "answer");
  if (restsOnWord && !ASKS_WORDS.some((form) => form.test(requirement.text))) {
    return reject("the judge's PASS rests on the worker's word alone");
  }
  if (confirmed.length === 0) {
    const why = faults.slice(0, 3).join("; ") || "it cited nothing";
    return reject(oneLine(`the judge's ${verdict} has no citation that holds (${why})`, 800));
  }
  const shown = confirmed.slice(0, 3).map((result) => result.shown);
  return { verdict, evidence: `${reason} [${shown.join("; ")}]`.trim() };
}
