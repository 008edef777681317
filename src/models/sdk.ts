import type {
  LanguageModelV3,
  LanguageModelV3StreamPart,
  LanguageModelV3Usage,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import { isRecord } from "../core/json.ts";
import type { Json } from "../core/message.ts";
import type { Usage } from "../core/model.ts";
import { Failure, type Headers, httpFailure, streamFailure, toFailure } from "./failure.ts";
import { type EchoPart, promptBuilder } from "./sdk-prompt.ts";
import { type Attempt, type RawCall, toToolCalls, type Wire, type WireReply } from "./wire.ts";

export type LanguageModel = LanguageModelV3;

export function sdkWire(model: LanguageModel, providerOptions?: SharedV3ProviderOptions): Wire {
  const promptOf = promptBuilder(model.provider);
  return async (request, attempt) => {
    const cancel = new AbortController();
    attempt.onCancel(() => cancel.abort());
    const tools = request.tools.map(({ name, description, parameters: inputSchema }) => ({
      type: "function" as const,
      name,
      description,
      inputSchema,
    }));
    try {
      const { stream } = await model.doStream({
        prompt: promptOf(request),
        ...(tools.length > 0 && { tools, toolChoice: { type: request.textOnly ? "none" : "auto" } }),
        maxOutputTokens: attempt.maxTokens,
        abortSignal: cancel.signal,
        providerOptions,
      });
      return await collect(stream, model.provider, attempt);
    } catch (error) {
      throw failureOf(error);
    }
  };
}

/** By shape, since the model may come from another copy of the SDK. */
function failureOf(error: unknown): Failure {
  if (!(error instanceof Error)) return streamFailure(isRecord(error) ? (error.error ?? error) : error);
  const { statusCode = 0, responseBody, responseHeaders, isRetryable } = error as Error & ApiCallFields;
  if (statusCode >= 300) return httpFailure(statusCode, responseBody || error.message, responseHeaders);
  const failure = toFailure(error);
  return isRetryable && failure.kind === "refused" ? new Failure("transient", failure.message) : failure;
}

interface ApiCallFields {
  readonly statusCode?: number;
  readonly responseBody?: string;
  readonly responseHeaders?: Headers;
  readonly isRetryable?: boolean;
}

async function collect(
  stream: AsyncIterable<LanguageModelV3StreamPart>,
  provider: string,
  attempt: Attempt,
): Promise<WireReply> {
  let text = "";
  let finish: Extract<LanguageModelV3StreamPart, { type: "finish" }> | undefined;
  const calls: RawCall[] = [];
  const layout = new Map<string, EchoPart>();
  function place(type: EchoPart["type"], id: string | number, metadata: SharedV3ProviderOptions = {}): EchoPart {
    const part = layout.get(`${type} ${id}`) ?? { type };
    layout.set(`${type} ${id}`, part);
    for (const [name, fields] of Object.entries(metadata))
      part.providerOptions = { ...part.providerOptions, [name]: { ...part.providerOptions?.[name], ...fields } };
    return part;
  }

  for await (const part of stream) {
    switch (part.type) {
      case "text-start":
      case "text-end":
        place("text", part.id, part.providerMetadata);
        break;
      case "text-delta":
        place("text", part.id, part.providerMetadata);
        text += part.delta;
        if (part.delta) attempt.progress(part.delta);
        break;
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const thought = place("reasoning", part.id, part.providerMetadata);
        if (part.type === "reasoning-delta") thought.text = (thought.text ?? "") + part.delta;
        attempt.progress("");
        break;
      }
      case "tool-input-delta":
        attempt.progress("");
        break;
      case "tool-call":
        if (part.providerExecuted) break;
        place("call", calls.length, part.providerMetadata);
        calls.push({ id: part.toolCallId, name: part.toolName, arguments: part.input });
        attempt.progress("");
        break;
      case "finish":
        finish = part;
        break;
      case "error":
        throw part.error;
    }
  }

  const usage = finish ? usageOf(finish.usage) : null;
  const { unified: reason, raw } = finish?.finishReason ?? { unified: "other" };
  // Some providers make up a finish for a stream that simply stopped.
  if (reason === "other" && !raw) throw new Failure("transient", "the connection closed before the reply ended");
  if (reason === "error" || (reason === "tool-calls" && calls.length === 0))
    throw new Failure("transient", `the reply ended with "${raw ?? reason}" and is incomplete`);
  if (reason === "content-filter") throw new Failure("refused", "the provider's content filter stopped the reply");
  const cutOff = reason === "length";
  const parts = [...layout.values()];
  const echoes = parts.some((part) => part.type === "reasoning" || part.providerOptions);
  // As it will come back from the journal: metadata may hold `undefined`.
  const echo: Json = echoes && JSON.parse(JSON.stringify({ provider, parts }));
  return {
    message: { role: "assistant", text, calls: toToolCalls(calls, cutOff), ...(echo && { echo }) },
    cutOff,
    usage,
  };
}

function usageOf({ inputTokens: { total, cacheRead, cacheWrite }, outputTokens }: LanguageModelV3Usage): Usage | null {
  if (!total) return null;
  return {
    promptTokens: total,
    completionTokens: outputTokens.total ?? 0,
    ...(cacheRead && { cacheReadTokens: cacheRead }),
    ...(cacheWrite && { cacheWriteTokens: cacheWrite }),
  };
}
