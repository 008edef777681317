import { DeputeError, messageOf } from "../core/errors.ts";
import { isRecord, parseJson } from "../core/json.ts";
import type { Mask } from "../core/secrets.ts";
import type { ModelFacts } from "./wire.ts";

export type FailureKind =
  | "throttled"
  | "transient"
  | "unreachable"
  | "stalled"
  | "overflow"
  | "no_credit"
  | "denied"
  | "not_found"
  | "untrusted"
  | "refused";

/** Why an attempt failed. Its message is unmasked, so it never leaves this folder, not even as a `cause`. */
export class Failure extends Error {
  readonly kind: FailureKind;
  readonly status: number | undefined;
  readonly retryAfterMs: number | undefined;

  constructor(kind: FailureKind, message: string, status?: number, retryAfterMs?: number) {
    super(message);
    this.kind = kind;
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }
}

export type Headers = Readonly<Record<string, string | string[] | undefined>>;

const NO_CREDIT =
  /insufficient[_ ](quota|credit|balance|funds)|credit[_ ]balance|spend_limit|usage_limit_exceeded|openrouter_(key_limit|\w+_budget)|out of credits?|billing_(hard_limit|not_active)|exceeded your current quota/i;
/** Limits on all requests in flight together: OpenRouter's on their cost, and llama.cpp's cache, which its slots share. */
const CROWDED: Partial<Record<number, RegExp>> = { 402: /in_flight_budget/, 500: /Context size has been exceeded/ };
const OVERFLOW =
  /context[_ ](length|window|size|limit)|(prompt|input|request) (is )?too (long|large)|maximum (prompt|model) length|input token count.*exceeds|exceeded model token limit|reduce the length of the messages|request_too_large/i;
const THROTTLED = /rate[_ -]?limit|overloaded|too many requests|resource[_ ]exhausted|server busy|loading model/i;
const PERMANENT = /invalid|authentication|permission|not[_ ]found|content[_ ](filter|policy)|moderation|unsupported/i;
const WINDOW =
  /(?:context (?:length|window|size)(?: is| of)?(?: only)?|(?:prompt|model) length (?:is|of)|tokens allowed|token limit:|"n_ctx":) ?\(?(\d[\d,]{2,})|> (\d+) maximum|context limit: \d+ \+ \d+ > (\d+)/i;

const WAIT = /(?:(?:try again|retry) (?:in|after) |"retryDelay": ?")(?:(\d+)m(?!s))?([\d.]+) ?(ms|s)/i;

/** The window that an overflow names, in tokens. */
export function windowIn(failure: Failure): number | undefined {
  const figure = WINDOW.exec(failure.message)?.slice(1).find(Boolean);
  return figure ? Number(figure.replaceAll(",", "")) : undefined;
}

function kindOf(status: number | undefined, text: string, retryAfterMs: number | undefined): FailureKind {
  if (status && CROWDED[status]?.test(text)) return "throttled";
  // Gemini words its per-minute limit as OpenAI words an empty account, but says when to come back.
  if (status === 402 || (NO_CREDIT.test(text) && !/retryDelay|retry in/i.test(text))) return "no_credit";
  if (status === 401 || status === 403 || /API_KEY_INVALID|API key not valid/.test(text)) return "denied";
  if (status === 413 || OVERFLOW.test(text)) return "overflow";
  if (status === 429 || status === 529 || (status === 503 && retryAfterMs !== undefined)) return "throttled";
  if (status === 404 || status === 405) return "not_found";
  if (status && status < 500) return status === 408 || status === 409 ? "transient" : "refused";
  if (THROTTLED.test(text)) return "throttled";
  // llama.cpp answers 500 to what it cannot do.
  if (/not supported|requires --/.test(text)) return "refused";
  return status === 501 || (!status && PERMANENT.test(text)) ? "refused" : "transient";
}

function retryAfterIn(headers: Headers, text: string): number | undefined {
  const header = String(headers["retry-after"]);
  const [, minutes = 0, amount, unit] = WAIT.exec(text) ?? [];
  const candidates = [
    Number(headers["retry-after-ms"]),
    Number(header) * 1000,
    Date.parse(header) - Date.now(),
    Number(minutes) * 60_000 + Number(amount) * (unit === "ms" ? 1 : 1000),
  ];
  return candidates.find(Number.isFinite);
}

/** Finds the sentence in any provider's error body. */
function wordsIn(body: unknown): string {
  if (typeof body === "string") return body;
  if (Array.isArray(body) && body[0]?.error) return wordsIn(body[0]);
  if (!isRecord(body)) return JSON.stringify(body) ?? "";
  const inner = body.error && isRecord(body.error) ? body.error : (body.message ?? body.error ?? body.detail);
  if (!inner) return JSON.stringify(body);
  // OpenRouter keeps the upstream's words apart, and llama.cpp the size of its window.
  const upstream = isRecord(body.metadata) && body.metadata.raw ? `: ${wordsIn(body.metadata.raw)}` : "";
  return wordsIn(inner) + upstream + (body.n_ctx ? ` (context size ${body.n_ctx})` : "");
}

/** An HTTP error, with its body as text. */
export function httpFailure(status: number, text: string, headers: Headers = {}): Failure {
  const retryAfterMs = retryAfterIn(headers, text);
  const words = status < 400 && headers.location ? `moved to ${headers.location}` : wordsIn(parseJson(text) ?? text);
  return new Failure(status < 400 ? "not_found" : kindOf(status, text, retryAfterMs), words, status, retryAfterMs);
}

/** An error object inside a reply that began with 200. */
export function streamFailure(error: unknown): Failure {
  const code = isRecord(error) ? Number(error.code ?? error.status) : Number.NaN;
  const text = JSON.stringify(error) ?? "";
  if (code >= 400 && code < 600) return httpFailure(code, text);
  return new Failure(kindOf(undefined, text, undefined), wordsIn(error), undefined, retryAfterIn({}, text));
}

/** Anything else that an attempt threw: usually a socket error, perhaps wrapped. */
export function toFailure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  if (error instanceof Error && error.cause instanceof Error) return toFailure(error.cause);
  const code = isRecord(error) && typeof error.code === "string" ? error.code : "";
  const message = messageOf(error);
  const words = message.includes(code) ? message : `${message} (${code})`.trim();
  if (/REFUSED|NOTFOUND|UNREACH|EAI_AGAIN|CONNECT_TIMEOUT/.test(code) || /^Proxy /.test(message))
    return new Failure("unreachable", words);
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY|ERR_SSL|EPROTO/.test(code)) return new Failure("untrusted", words);
  return new Failure(/^(E(?!RR_)|UND_ERR_SOCKET|HPE_|ERR_STREAM)/.test(code) ? "transient" : "refused", words);
}

const NEXT_STEP: Record<FailureKind, string> = {
  throttled: "Resume the task later, or lower engine.max_running.",
  transient: "Check the provider's status or the server's log, then resume the task.",
  unreachable: "Check that the server is running, and that base_url and any HTTPS_PROXY are right.",
  stalled: "Check the server, or raise the model's timeout.",
  overflow: "Shorten the brief, send fewer or smaller images, or use a model with a larger context window.",
  no_credit: "Add credit to the account or raise its spending limit, then resume the task.",
  denied: "Check the API key, and that it may use this model.",
  not_found: "Check the model's name and base_url, which usually ends in /v1.",
  untrusted: "Check the scheme of base_url, or name your certificate authority in NODE_EXTRA_CA_CERTS.",
  refused: "Check the model's settings, and that it supports tool calls and any images sent.",
};

const LONGEST_QUOTE = 600;

/** The status and the provider's words on one printable line. Masked before it is cut, or half a key could stay. */
export function causeOf({ status, message }: Failure, mask: Mask): string {
  const line = mask(message)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  const words = line.length > LONGEST_QUOTE ? `${line.slice(0, LONGEST_QUOTE)}…` : line;
  return [status && `HTTP ${status}`, words].filter(Boolean).join(": ");
}

export function explain(failure: Failure, { name, baseUrl, provider }: ModelFacts, mask: Mask): DeputeError {
  // A URL's credentials and query may be secret.
  const where = mask(baseUrl?.replace(/\/\/[^/]*@/, "//").replace(/\?.*/, "") ?? provider);
  const cause = causeOf(failure, mask).replace(/\.$/, "");
  return new DeputeError(
    failure.kind === "overflow" ? "context_overflow" : "model_failed",
    `Model ${name} at ${where} failed: ${cause}. ${NEXT_STEP[failure.kind]}`,
  );
}
