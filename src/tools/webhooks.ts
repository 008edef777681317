import { type Config, type Settings, serviceUrl } from "../config/index.ts";
import { DeputeError, invalidInput, messageOf } from "../core/errors.ts";

type Format = NonNullable<Config["messaging"]["targets"][string]["format"]>;

/** In neither service can a message notify anyone: Slack's mentions need a `<`, and Discord's need allowing. */
const FORMATS: Record<Format, { readonly maxChars: number; body(text: string): unknown }> = {
  slack: {
    maxChars: 40_000,
    body: (text) => ({
      text: text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;"),
      link_names: false,
    }),
  },
  discord: { maxChars: 2000, body: (content) => ({ content, allowed_mentions: { parse: [] } }) },
  json: { maxChars: 100_000, body: (text) => ({ text }) },
};

export function formatFor({ hostname, pathname }: URL): Format {
  const isDiscord = /(?:^|\.)discord(?:app)?\.com$/.test(hostname);
  if (isDiscord) return pathname.endsWith("/slack") ? "slack" : "discord";
  return /^hooks\.slack(?:-gov)?\.com$/.test(hostname) ? "slack" : "json";
}

interface Post {
  readonly target: string;
  /** Already masked. */
  readonly text: string;
  readonly signal: AbortSignal;
}

/** Resolves once the target's service has accepted the message. */
export async function postMessage({ config, env }: Settings, { target, text, signal }: Post): Promise<void> {
  const targets = new Map(Object.entries(config.messaging.targets));
  const webhook = targets.get(target);
  if (!webhook) throw invalidInput(`Set target to one of: ${[...targets.keys()].join(", ")}.`);
  if (!text.trim()) throw invalidInput("There is nothing to send. Give a message.");

  const url = serviceUrl(webhook.url, `messaging.targets.${target}.url`);
  const format = webhook.format ?? formatFor(url);
  const { maxChars, body } = FORMATS[format];
  if (text.length > maxChars)
    throw invalidInput(`${target} takes ${maxChars} characters at most. Shorten or split it.`);
  // Otherwise Discord reports success before it has saved the message.
  if (format === "discord") url.searchParams.set("wait", "true");

  const { webRequest } = await import("../host/web/request.ts");
  const { ok, status } = await webRequest(url, { json: body(text), env, signal }).catch((error) => {
    throw new DeputeError("host_failed", `${messageOf(error)} It is not known whether the message arrived.`);
  });
  if (ok) return;
  // The body stays unquoted, since servers repeat the URL in it.
  const advice = status === 429 || status >= 500 ? "Try again later." : "The user should check its URL and format.";
  throw new DeputeError("host_failed", `${target} answered HTTP ${status}. ${advice}`);
}
