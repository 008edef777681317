import { oneLine } from "../../core/text.ts";
import { findJson } from "../find-json.ts";

const MOST_STATEMENTS = 200;
const LONGEST = 500;
const FENCED = /^[ \t]*(`{3,}|~{3,})[^\n]*\n[\s\S]*?(?:^[ \t]*\1|(?![\s\S]))/gm;
const QUOTED = /"[^"]*"|“[^”]*”|`[^`]*`/g;
const SUCCESS =
  /\b(?:pass(?:es|ed|ing)?|green|clean|succe(?:eds|eded|ssful(?:ly)?)|done|completed?|fixed|resolved|implemented|created|added|wrote|updated|removed|deleted|committed|verified|works)\b/i;
/** Admissions, hedges, conditions, plans, reported speech and the past. */
const NOT_A_CLAIM =
  /\b(?:not|never|cannot|unable|fail\w*|except|but|apart|other than|should|would|could|might|may|will|must|if|once|unless|until|whether|probably|likely|think|believe|hope\w*|expect\w*|assum\w+|seems?|appears?|says?|said|claim\w*|report(?:s|ed)|before|previously|earlier|initially|ensure|make|to (?:pass|verify|confirm|check|get)|please|todo)\b|n['’]t\b|\?$/i;
const NO_FAILURES = /\b(?:0|no|zero|without) (?:\w+ )?fail\w*/gi;

/** The sentences in which an answer says, in its own voice, that something succeeded. */
export function assertionsIn(answer: string): string[] {
  const sentences = answer
    .replace(FENCED, "")
    .split("\n")
    .filter((line) => !/^\s*(?:>|[{["]|[-*] \[ \])/.test(line))
    .flatMap((line) => line.replace(/^\s*(?:[-*+#]+|\d+[.)]) (?:\[x\] )?/i, "").split(/(?<=[.!?])\s+/))
    .filter((sentence) => {
      const own = sentence.slice(0, LONGEST).replace(QUOTED, "").replace(NO_FAILURES, "").trim();
      return SUCCESS.test(own) && !NOT_A_CLAIM.test(own);
    });
  return [...new Set(sentences)].slice(0, MOST_STATEMENTS).map((sentence) => oneLine(sentence, LONGEST));
}

function textOf(entry: unknown): string {
  if (typeof entry !== "object" || entry === null) return String(entry);
  return JSON.stringify(entry);
}

/** The entries of a `claims` array in the answer's JSON, or the lines of a block fenced as `claims`. */
export function structuredClaimsIn(answer: string): string[] {
  if (!answer.includes("claims")) return [];
  const inJson = findJson(answer).flatMap((found) => {
    const value = "value" in found ? found.value : null;
    return typeof value === "object" && value && "claims" in value && Array.isArray(value.claims) ? value.claims : [];
  });
  const block = /^```claims\r?\n([\s\S]*?)^```/m.exec(answer)?.[1] ?? "";
  const lines = block.split("\n").map((line) => line.replace(/^\s*[-*] /, ""));
  const texts = [...inJson.map(textOf), ...lines].filter((text) => /\w/.test(text));
  return texts.slice(0, MOST_STATEMENTS).map((text) => oneLine(text, LONGEST));
}
