import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import type Turndown from "turndown";
import { DeputeError } from "../../core/errors.ts";
import { unlessAborted, withinTime } from "../deadline.ts";

export interface Article {
  readonly title: string;
  readonly content: string;
}

const SECONDS = 20;

/** Runs in a thread, from its source text, so it may use nothing outside itself. */
function convert(Service: typeof Turndown, html: string, url: string): Article {
  const service = new Service({
    headingStyle: "atx",
    codeBlockStyle: "fenced",
    bulletListMarker: "-",
    blankReplacement(_, node) {
      // An empty cell keeps its column, and an empty row does not end its table.
      if (/^T[DH]$/.test(node.nodeName)) return " |";
      return "isBlock" in node && node.isBlock && node.nodeName !== "TR" ? "\n\n" : "";
    },
  });
  const rule = (tags: string, replacement: Turndown.ReplacementFunction) =>
    service.addRule(tags, { filter: (node) => tags.split(" ").includes(node.nodeName.toLowerCase()), replacement });
  const oneLine = (text: string) => text.replace(/\s+/g, " ").trim();
  const link = (text: string, target: string | null, base: string | null | undefined) => {
    const from = base && URL.canParse(base, url) ? new URL(base, url).href : url;
    const href = target && URL.canParse(target, from) ? new URL(target, from).href : "";
    return text && /^(?:https?|mailto):/.test(href) ? `[${text}](${href.replace(/[()]/g, "\\$&")})` : text;
  };
  let title = "";
  let base: string | null | undefined;

  rule("script style noscript template svg iframe", () => "");
  rule("base", (_, node) => {
    base ??= node.getAttribute("href");
    return "";
  });
  rule("title", (_, node) => {
    if (!node.closest("svg")) title ||= oneLine(node.textContent ?? "");
    return "";
  });
  rule("a", (text, node) => link(oneLine(text), node.getAttribute("href"), base));
  rule("img", (_, node) => service.escape(oneLine(node.getAttribute("alt") ?? "")));
  rule("pre", (_, node) => {
    const code: string = node.textContent ?? "";
    const fence = (code.match(/`{3,}/g) ?? []).reduce((a, b) => (b.length >= a.length ? `${b}\`` : a), "```");
    const language = /\blanguage-([\w+#-]+)/.exec(node.firstElementChild?.className ?? "")?.[1] ?? "";
    return `\n\n${fence}${language}\n${code.trimEnd()}\n${fence}\n\n`;
  });
  rule("td th", (text) => ` ${oneLine(text).replaceAll("|", "\\|")} |`);
  rule("thead tbody tfoot", (rows) => rows);
  rule("tr", (cells, node) => {
    const isFirst = !node.previousElementSibling && node.closest("table")?.querySelector("tr") === node;
    return `\n|${cells}${isFirst ? `\n|${" --- |".repeat(node.children.length)}` : ""}\n`;
  });

  const content = service.turndown(html).trim();
  return { title, content };
}

async function convertInThread(html: string, url: string, signal: AbortSignal): Promise<Article> {
  const source = `const { parentPort, workerData: { library, html, url } } = require("node:worker_threads");
    parentPort.postMessage((${convert})(require(library), html, url));`;
  const thread = new Worker(source, {
    eval: true,
    execArgv: [],
    workerData: { library: createRequire(import.meta.url).resolve("turndown"), html, url },
    resourceLimits: { maxOldGenerationSizeMb: 512 },
  });
  try {
    const [article] = await once(thread, "message", { signal });
    return article;
  } catch (cause) {
    throw new DeputeError("host_failed", "The page is too complex to convert. Try another source.", { cause });
  } finally {
    void thread.on("error", () => {}).terminate();
  }
}

let lastInLine: Promise<unknown> = Promise.resolve();

/** A page can take any time and memory to convert, so it is done off the event loop, one at a time, within limits. */
export function htmlToMarkdown(html: string, url: string, signal: AbortSignal): Promise<Article> {
  const turn = lastInLine.then(() =>
    withinTime("Converting the page", SECONDS, signal, (limited) => convertInThread(html, url, limited)),
  );
  lastInLine = turn.catch(() => {});
  return unlessAborted(signal, () => turn);
}
