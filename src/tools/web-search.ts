import { type SearchService, serviceUrl } from "../config/index.ts";
import { DeputeError } from "../core/errors.ts";
import * as z from "../core/schema.ts";
import { type WebRequest, webRequest } from "../host/web/request.ts";

/** The most that Brave and Tavily give for one request. */
const LARGEST_PAGE = 20;

interface Call extends Pick<WebRequest, "headers" | "json" | "redirects"> {
  readonly path: string;
  readonly parameters?: Readonly<Record<string, string>>;
}

function callFor({ backend, apiKey = "" }: SearchService, q: string, count: number): Call {
  switch (backend) {
    case "searxng":
      return { path: "/search", parameters: { q, format: "json" }, redirects: 3 };
    case "brave":
      return {
        path: "/web/search",
        parameters: { q, count: String(count), text_decorations: "false" },
        headers: { "x-subscription-token": apiKey },
      };
    case "tavily":
      return {
        path: "/search",
        json: { query: q, max_results: count },
        headers: { authorization: `Bearer ${apiKey}` },
      };
  }
}

function hitsIn(body: Buffer, backend: SearchService["backend"]) {
  const text = z.nullish(z.string());
  const hits = z.array(z.object({ url: text, title: text, content: text, description: text }));
  try {
    const answer = JSON.parse(body.toString());
    // Brave leaves `web` out when nothing matches.
    return hits.parse(backend === "brave" ? (answer.web?.results ?? []) : answer.results);
  } catch (cause) {
    throw new DeputeError("host_failed", `${backend} did not answer with results. Check its address.`, { cause });
  }
}

function adviceFor(status: number, { backend }: SearchService): string {
  if (status === 429 || status >= 500) return "Try again later.";
  if (backend !== "searxng") return "The user should check its key and quota.";
  return "The user should check its address, and that search.formats in its settings.yml lists json.";
}

export async function search(
  service: SearchService,
  query: string,
  limit: number,
  request: Pick<WebRequest, "env" | "signal">,
) {
  const { path, parameters = {}, headers, ...call } = callFor(service, query, Math.min(limit, LARGEST_PAGE));
  const url = serviceUrl(service.baseUrl, "The search service's address");
  url.pathname = url.pathname.replace(/(?:\/web)?(?:\/search)?\/*$/, path);
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);

  const { ok, status, body } = await webRequest(url, {
    ...request,
    ...call,
    headers: { accept: "application/json", ...headers },
  });
  if (!ok)
    throw new DeputeError("host_failed", `${service.backend} answered HTTP ${status}. ${adviceFor(status, service)}`);
  return hitsIn(body, service.backend)
    .filter((hit) => hit.url)
    .slice(0, limit)
    .map((hit, index) => ({
      title: hit.title ?? "",
      url: hit.url,
      description: hit.description ?? hit.content ?? "",
      position: index + 1,
    }));
}
