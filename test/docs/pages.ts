import { readdirSync, readFileSync } from "node:fs";
import { marked } from "marked";
import { parse } from "unbash";

function readPage(path) {
  const tokens = [];
  marked.walkTokens(marked.lexer(readFileSync(path, "utf8")), (token) => void tokens.push(token));
  return { path, tokensOf: (...types) => tokens.filter(({ type }) => types.includes(type)) };
}

const markdownIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `${folder}/${name}`);

export const pages = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", ...["docs", "skills"].flatMap(markdownIn)].map(
  readPage,
);

/** Every block of code, as `{ path, lang, text }`. */
export const blocks = pages.flatMap(({ path, tokensOf }) =>
  tokensOf("code").map(({ lang, text }) => ({ path, lang, text })),
);

export const blocksIn = (...languages) => blocks.filter(({ lang }) => languages.includes(lang));

/** The code in a sentence or a table of this page that holds the phrase. */
export function spanIn(page, phrase) {
  const spans = readPage(page).tokensOf("codespan");
  const span = spans.find(({ text }) => text.includes(phrase));
  if (!span) throw new Error(`${page} has no code with "${phrase}".`);
  return span.text;
}

/** The anchors that GitHub gives a page's headings. */
export const anchorsOf = (path) =>
  readPage(path)
    .tokensOf("heading")
    .map(({ text }) => text.toLowerCase().replace(/[^\p{L}\p{N} _-]/gu, ""))
    .map((words) => words.replaceAll(" ", "-"));

/** The arguments of each `depute` command in a shell script, however it is nested. */
export function deputeCallsIn(script) {
  const walk = (node) => {
    if (!(node instanceof Object)) return [];
    if (node.type !== "Command") return Object.values(node).flatMap(walk);
    const words = [node.name, ...node.suffix.filter(({ type }) => type === "Word")].map((word) => word?.value);
    const at = words[0] === "npx" ? words.indexOf("depute") : 0;
    return words[at] === "depute" ? [words.slice(at + 1)] : [];
  };
  return walk(parse(script));
}
