import { text as textOf } from "node:stream/consumers";
import { createParser } from "eventsource-parser";
import { excerpt } from "../../core/conversation.ts";
import type { Cost } from "../../core/cost.ts";
import type { Charge } from "../../core/model.ts";
import type { Report } from "../../core/report.ts";
import type { HttpResponse } from "../../models/http.ts";
import { chargesFor } from "../spend.ts";
import type { HostWork } from "../turn.ts";

/** What a depute host adds to OpenAI's shapes. */
interface Extras extends HostWork {
  readonly report?: Report | null;
  readonly cost?: Cost;
  readonly partial_output?: string | null;
}

interface Frame {
  readonly choices?: readonly {
    readonly delta?: { readonly content?: string | null };
    readonly message?: { readonly content?: string | null };
    readonly finish_reason?: string | null;
  }[];
  readonly usage?: { readonly prompt_tokens?: number; readonly completion_tokens?: number } | null;
  readonly error?: string | { readonly message?: string; readonly code?: string; readonly depute?: Extras };
  readonly hermes?: { readonly failed?: boolean; readonly partial?: boolean; readonly error?: string | null };
  readonly depute?: Extras;
}

export interface Reply {
  text: string;
  /** The host said how the turn ended. Otherwise its fate is unknown. */
  ended: boolean;
  error?: string;
  code?: string;
  usage?: Frame["usage"];
  extras?: Extras;
}

const PROXY_FAULTS = [502, 503, 504];

function take(reply: Reply, { choices, usage, error, hermes, depute }: Frame): string {
  const [choice] = choices ?? [];
  const text = (choice?.delta ?? choice?.message)?.content ?? "";
  const detail = typeof error === "string" ? { message: error } : error;
  const finish = choice?.finish_reason;
  reply.text += text;
  reply.usage = usage ?? reply.usage;
  reply.extras = depute ?? detail?.depute ?? reply.extras;
  reply.ended ||= Boolean(finish || detail);
  reply.code ??= detail?.code;
  // Hermes reports a failed turn inside an HTTP 200.
  const failed = detail || hermes?.failed || hermes?.partial || (finish && finish !== "stop");
  if (failed) reply.error ??= detail?.message ?? hermes?.error ?? `It ended with "${finish}". ${reply.text}`;
  return text;
}

/** Reads a chat completion, streamed or not. Rejects if the connection breaks. */
export async function readReply(
  { status, headers, body }: HttpResponse,
  onText: (text: string) => void,
): Promise<Reply> {
  const reply: Reply = { text: "", ended: false };
  const takeJson = (json: string) => {
    try {
      onText(take(reply, JSON.parse(json)));
    } catch {
      reply.error ??= `It sent something that is not a chat completion: ${excerpt(json, 300)}`;
    }
  };
  if (String(headers["content-type"]).includes("text/event-stream")) {
    const parser = createParser({
      onComment: () => onText(""),
      onEvent: ({ event, data }) => (data === "[DONE]" || event?.startsWith("hermes.") ? onText("") : takeJson(data)),
    });
    // Not `setEncoding`, which the body of a proxied request ignores.
    const decoder = new TextDecoder();
    for await (const chunk of body) parser.feed(decoder.decode(chunk, { stream: true }));
  } else {
    takeJson(await textOf(body));
    // A proxy that lost the host does not know how the turn ended.
    reply.ended ||= !PROXY_FAULTS.includes(status);
  }
  if (status >= 300) reply.error = `HTTP ${status}. ${reply.error ?? ""}`;
  return reply;
}

export function chargesOf(name: string, { extras, usage }: Reply): Charge[] {
  const byModel = extras?.cost?.perModelBreakdown;
  if (byModel) return chargesFor(byModel);
  if (!usage?.prompt_tokens) return [];
  const counted = { promptTokens: usage.prompt_tokens, completionTokens: usage.completion_tokens ?? 0 };
  return [{ model: name, provider: "gateway", usage: counted, usd: null }];
}
