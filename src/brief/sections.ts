import type { Requirement } from "../core/brief.ts";
import { remembered } from "../core/remembered.ts";

/**
 * What a heading or label introduces. `validation` and `output` count only in a brief with no acceptance section;
 * `status` is a worker's own account of the work.
 */
export type SectionKind = Requirement["section"] | "hidden" | "validation" | "output" | "report" | "status" | "other";

const HIDDEN = "(?:hidden|held ?out|holdout)";
const CHECKS =
  "(?:acceptance ?)?(?:checks?|tests?|test cases|criteria|criterion|requirements?|acceptance|verification)";

const NAMES: readonly (readonly [SectionKind, RegExp])[] = [
  ["hidden", new RegExp(`^(?:hidden|${HIDDEN} ?${CHECKS}|${CHECKS} hidden|(?:secret|private) checks?)$`)],
  [
    "acceptance",
    /^(?:(?!(?:add|write|update|fix|remove|parse|define) )(?:\S+ ){0,2}(?:acceptance|success|completion|exit|done) (?:criteria|criterion)(?: checklist| for .*)?|acceptance(?: checks?| checklist| tests?| scenarios| conditions)?|(?:definition of done|dod)(?: checklist)?|done when|done means|ac)$/,
  ],
  [
    "acceptance",
    /^(?:驗收標準|驗收條件|验收标准|验收条件|完成标准|受け入れ(?:基準|条件)|完了条件|완료 조건|criterios de aceptación|critérios de aceitação|critères d acceptation|akzeptanzkriterien|abnahmekriterien|kryteria akceptacji|критерии при[её]мки)$/,
  ],
  ["deliverable", /^(?:key |expected |required )?deliverables?(?: checklist)?$/],
  ["constraint", /^(?:technical |hard |key )?(?:constraints?|restrictions|guardrails)$/],
  ["out_of_scope", /^(?:out of scope|not in scope|non goals?)$/],
  ["validation", /^(?:validation|verification)(?: checklist| steps| commands)?$/],
  ["output", /^(?:expected )?outputs?$/],
  ["report", /^report(?: back| to| path| file)?$/],
  ["status", /^(?:activity log|(?:completion|final) (?:report|summary)|review feedback)$/],
  ["other", /^(?:(?:implementation )?notes?|context|background|references?|goal|task|description|steps)$/],
];

const REPORTED = /^(.+) (?:met|status|created|delivered|completed|achieved|verified|results?|review)$/;
const LONGEST_NAME = 200;

/** Lower-case words, without emoji, emphasis or numbering. `acceptanceCriteria` and `hidden_checks` are words too. */
const wordsOf = (text: string) =>
  text
    .normalize("NFC")
    .replace(/([a-z]{2})([A-Z])/g, "$1 $2")
    .toLowerCase()
    .replace(/[^a-z\u00df-\u1fff\u3040-\ud7ff]+/g, " ")
    .trim();

function kindOfWords(words: string): SectionKind | undefined {
  const named = (name: string) => NAMES.find(([, pattern]) => pattern.test(name))?.[0];
  const reported = named(REPORTED.exec(words)?.[1] ?? "");
  return named(words) ?? (reported && reported !== "other" ? (reported === "hidden" ? reported : "status") : undefined);
}

/** The kind that a heading, label or key names, whatever its decoration; `undefined` for any other text. */
export const kindOfName = (name: string): SectionKind | undefined =>
  name.length < 2 || name.length > LONGEST_NAME ? undefined : kindOfShortName(name);

const kindOfShortName = remembered(classify);

function classify(name: string): SectionKind | undefined {
  const parts = name
    .replace(/<[^<>]*>|:[a-z_]+:/g, " ")
    .split(/[([（:：—–/&,]| -+ | and /i)
    .map(wordsOf)
    .filter(Boolean);
  const kinds = parts.map(kindOfWords);
  const [first = "", second = ""] = parts;
  if (/^hidden (?:acceptance )?checks\b/.test(first) || /^hidden from (?:the )?(?:worker|agent)/.test(second)) {
    return "hidden";
  }
  // "Task: Validation" is a title, but "Context & Constraints" and "Story 2: Acceptance" are sections.
  if (/^(?:task|goal)$/.test(first) && parts.length > 1) return undefined;
  const graded = kinds.find((kind) => kind === "acceptance" || kind === "deliverable" || kind === "constraint");
  const hidden = parts.some((part, index) => kinds[index] === "hidden" && (part !== "hidden" || index === 0 || graded));
  if (hidden || (second === "hidden" && /^(?:checks?|tests?|verification|validation)$/.test(first))) return "hidden";
  return graded ?? kinds[0];
}

export const isGraded = (kind: SectionKind | undefined): kind is Requirement["section"] | "hidden" =>
  kind === "acceptance" ||
  kind === "deliverable" ||
  kind === "constraint" ||
  kind === "out_of_scope" ||
  kind === "hidden";
