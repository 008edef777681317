import { test } from "vitest";
import { blocks } from "./pages.ts";

/** Claims one block of a page for each phrase. `run` gets their texts, in that order, and must use all of each. */
export const example = (page, phrases, run) => ({ page, phrases: [phrases].flat(), run });

/** A phrase picks the first block of its page that holds it. */
export const blocksOf = ({ page, phrases }) =>
  phrases.map((phrase) => {
    const block = blocks.find(({ path, text }) => path === page && text.includes(phrase));
    if (!block) throw new Error(`${page} has no block with "${phrase}". Update its example in test/docs/examples/.`);
    return block;
  });

export const textsOf = (one) => blocksOf(one).map(({ text }) => text);

export function testExamples(examples) {
  for (const one of examples) test(`${one.page}: ${one.phrases[0]}`, () => one.run(...textsOf(one)));
}

/** Puts in what a reader would: their own host, key or id. Each placeholder must be there. */
export const fill = (text, values) =>
  Object.entries(values).reduce((filled, [placeholder, value]) => {
    if (!filled.includes(placeholder)) throw new Error(`"${placeholder}" is no longer in:\n${text}`);
    return filled.replaceAll(placeholder, () => value);
  }, text);
