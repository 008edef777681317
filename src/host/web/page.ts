import { DeputeError } from "../../core/errors.ts";
import { addressGuard } from "./guard.ts";
import { type Article, htmlToMarkdown } from "./markdown.ts";
import { type WebRequest, webRequest } from "./request.ts";

const ACCEPT = "text/markdown, text/html;q=0.9, */*;q=0.5";
const TEXT = /^text\/|json|xml$|javascript|yaml|toml/;
const CHARSET = /(?:^[^\n]*|<meta[^>]*)charset\s*=\s*["']?([\w-]+)/i;

/** Fetches a page that a model named. HTML becomes Markdown, and other text stays as it is. */
export async function readPage(
  address: string,
  allowedHosts: readonly string[],
  request: Pick<WebRequest, "env" | "signal">,
): Promise<Article & { cut: boolean }> {
  if (!URL.canParse(address)) throw new DeputeError("invalid_input", "This is not a URL. Start it with https://.");
  const { url, ok, status, contentType, body, cut } = await webRequest(new URL(address), {
    ...request,
    headers: { accept: ACCEPT },
    guard: addressGuard(allowedHosts, "web.allowed_hosts"),
    redirects: 10,
  });
  if (!ok) throw new DeputeError("host_failed", `The server answered HTTP ${status}.`);
  const type = contentType.replace(/\s*;.*/, "").toLowerCase() || "text/html";
  if (!TEXT.test(type)) {
    throw new DeputeError("invalid_input", `This is ${type}, not text. Download it with a command instead.`);
  }
  const charset = CHARSET.exec(`${contentType}\n${body.toString("latin1", 0, 1024)}`)?.[1];
  const text = new TextDecoder(charset).decode(body);
  if (!type.includes("html")) return { title: "", content: text, cut };
  return { ...(await htmlToMarkdown(text, url.href, request.signal)), cut };
}
