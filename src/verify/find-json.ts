import { messageOf } from "../core/errors.ts";
import type { Json } from "../core/message.ts";

type Parsed = { readonly value: Json } | { readonly fault: string };

/** A stretch of an answer that is JSON, or was meant to be. */
export type Candidate = Parsed & { readonly fenced: boolean };

const FENCE = /^[ \t]*(`{3,}|~{3,})([^`\n]*)\n([\s\S]*?)(?:^[ \t]*\1[`~]*[ \t]*$|(?![\s\S]))/gm;
const STRING_OR_BRACKET = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[[\]{}]/y;
const LOOKS_LIKE_JSON = /^(?:\[\s*)*(?:\{\s*(?:["'/]|\w+\s*:)|["'])/;

/** In the order written. Only outermost values count: a piece of a broken document is never the answer. */
export function findJson(answer: string): Candidate[] {
  const text = answer.replace(/^\s*<(think|thinking)>[\s\S]*?<\/\1>/, "").trim();
  const whole = parse(text);
  if ("value" in whole) return [{ ...whole, fenced: false }];

  const found: Candidate[][] = [];
  let proseStart = 0;
  for (const { 0: block, 2: label = "", 3: body = "", index } of text.matchAll(FENCE)) {
    found.push(inProse(text.slice(proseStart, index)), inFence(label.trim(), body.trim().replace(/```$/, "")));
    proseStart = index + block.length;
  }
  return [...found.flat(), ...inProse(text.slice(proseStart))];
}

function parse(text: string): Parsed {
  try {
    return { value: JSON.parse(text) };
  } catch (error) {
    return { fault: messageOf(error) };
  }
}

function inFence(label: string, body: string): Candidate[] {
  const isJson = /^json/i.test(label);
  if (label && !isJson) return [];
  const parsed = parse(body);
  return isJson || "value" in parsed || LOOKS_LIKE_JSON.test(body) ? [{ ...parsed, fenced: true }] : [];
}

function inProse(text: string): Candidate[] {
  const found: Candidate[] = [];
  const opening = /[[{]/g;
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const before = text.slice(Math.max(0, match.index - 40), match.index);
    opening.lastIndex = endOfBrackets(text, match.index);
    const span = text.slice(match.index, opening.lastIndex);
    const after = text.slice(opening.lastIndex, opening.lastIndex + 40);
    // A citation, a checkbox or the `{}` of a sentence parses too, so those count only when they stand apart.
    const standsApart = /(?:^|[\n:])[\s*`]*$/.test(before) && /^[ \t*`.]*(?:$|[\r\n])/.test(after);
    const looksLikeJson = LOOKS_LIKE_JSON.test(span) && !/\w$/.test(before);
    if (!looksLikeJson && !standsApart) continue;
    const parsed = parse(span);
    if (looksLikeJson || "value" in parsed) found.push({ ...parsed, fenced: false });
  }
  return found;
}

/** Just past the bracket that closes the one at `start`, or the end of the text. */
function endOfBrackets(text: string, start: number): number {
  let depth = 0;
  for (let at = start; at < text.length; ) {
    STRING_OR_BRACKET.lastIndex = at;
    const token = STRING_OR_BRACKET.exec(text)?.[0];
    at += token?.length ?? 1;
    if (token === "{" || token === "[") depth++;
    else if ((token === "}" || token === "]") && --depth === 0) return at;
  }
  return text.length;
}
