import { createHash } from "node:crypto";
import { ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { parseKeyPairsIntoRecord } from "@opentelemetry/core";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from "@opentelemetry/sdk-trace-base";
import type { Settings } from "../../config/index.ts";
import type { SpanRecord } from "./spans.ts";

/** For a batch, retries included. A request in flight holds the process open, so this also bounds its exit. */
export const EXPORT_MS = 3000;

export interface SpanSink {
  send(rootId: string, span: SpanRecord): void;
  close(): Promise<void>;
}

const idOf = (key: string, digits: number) => createHash("sha256").update(key).digest("hex").slice(0, digits);
/** A Date, since the SDK takes a small number for a reading of `performance.now()`. */
const timeOf = (ms: number) => new Date(ms);

/** The SDK reads only `process.env`, so what may come from the home's .env or from `openDepute` is handed to it. */
function exporterFor(url: string, env: Settings["env"], warn: (error: unknown) => void): SpanExporter {
  // The SDK would fall back to a default address.
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new Error("the endpoint is not an http or https URL");
  const protocol = (env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL)?.trim();
  if (protocol === "grpc") throw new Error("depute speaks http/protobuf and http/json, not grpc");
  const headers = {
    ...parseKeyPairsIntoRecord(env.OTEL_EXPORTER_OTLP_HEADERS),
    ...parseKeyPairsIntoRecord(env.OTEL_EXPORTER_OTLP_TRACES_HEADERS),
  };
  const Exporter = protocol === "http/json" ? JsonExporter : ProtobufExporter;
  const exporter = new Exporter({ url, headers, timeoutMillis: EXPORT_MS });
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.error) warn(result.error);
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}

/** Registers nothing globally, so a program's own OpenTelemetry setup is left alone. */
export function openSink(url: string, env: Settings["env"], warn: (error: unknown) => void): SpanSink {
  const given = parseKeyPairsIntoRecord(env.OTEL_RESOURCE_ATTRIBUTES);
  const service = env.OTEL_SERVICE_NAME || given["service.name"] || "depute";
  const next = { traceId: "", spanId: "" };
  const provider = new BasicTracerProvider({
    resource: defaultResource().merge(resourceFromAttributes({ ...given, "service.name": service })),
    idGenerator: { generateTraceId: () => next.traceId, generateSpanId: () => next.spanId },
    spanProcessors: [
      new BatchSpanProcessor(exporterFor(url, env, warn), { scheduledDelayMillis: 500, maxQueueSize: 12_000 }),
    ],
  });
  const tracer = provider.getTracer("depute");

  function under(parent: string) {
    // The root ends last, and perhaps elsewhere. A span that is never ended asks the sampler what it will decide.
    const root = tracer.startSpan("", {}, ROOT_CONTEXT).spanContext();
    return trace.setSpanContext(ROOT_CONTEXT, { ...root, spanId: idOf(parent, 16) });
  }

  return {
    send(rootId, { key, parent, operation, subject, start, end, attributes, error, marks = [] }) {
      next.traceId = idOf(rootId, 32);
      next.spanId = idOf(key, 16);
      const options = {
        kind: operation === "chat" ? SpanKind.CLIENT : SpanKind.INTERNAL,
        startTime: timeOf(Math.min(start, end)),
        attributes: { "gen_ai.operation.name": operation, ...attributes, "error.type": error },
      };
      const span = tracer.startSpan(`${operation} ${subject}`, options, parent ? under(parent) : ROOT_CONTEXT);
      for (const { name, at } of marks) span.addEvent(name, timeOf(at));
      if (error) span.setStatus({ code: SpanStatusCode.ERROR });
      span.end(timeOf(end));
    },
    close: () => provider.shutdown(),
  };
}
