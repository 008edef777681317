import { Hono } from "hono";
import type { Mask } from "../../core/secrets.ts";
import type { Metric } from "../../library/observe/series.ts";
import type { Authenticated, Door } from "../server/door.ts";

const escaped = (text: string) => text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n");

function linesOf({ name, type, help, samples }: Metric, mask: Mask): string[] {
  const lines = samples.map(({ suffix = "", labels, value }) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}="${escaped(mask(text))}"`);
    return `${name}${suffix}${pairs.length > 0 ? `{${pairs.join(",")}}` : ""} ${value}`;
  });
  return [`# HELP ${name} ${help}`, `# TYPE ${name} ${type}`, ...lines];
}

/** Prometheus's text format, at the path where it is mounted. */
export function metricsRoutes({ depute }: Door): Hono<Authenticated> {
  return new Hono<Authenticated>().get("/", async (c) => {
    const lines = (await depute.metrics()).flatMap((metric) => linesOf(metric, (text) => depute.mask(text)));
    const headers = { "Content-Type": "text/plain; version=0.0.4; charset=utf-8", "Cache-Control": "no-store" };
    return c.body(`${lines.join("\n")}\n`, 200, headers);
  });
}
