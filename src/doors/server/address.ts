import { isIPv4, isIPv6 } from "node:net";
import { invalidConfig } from "../../config/endpoint.ts";
import type { Env } from "../../config/env-file.ts";

export const DEFAULT_PORT = 8642;

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** The canonical name in `box`, `Box.lan:8642`, `::1` or `https://box/`. Empty if there is none. */
export function hostnameOf(text: string): string {
  const url = text.includes("://") ? text : `http://${isIPv6(text) ? `[${text}]` : text}`;
  return URL.canParse(url) ? new URL(url).hostname.replace(/\.$/, "") : "";
}

export function isLoopback(host: string): boolean {
  const name = hostnameOf(host);
  return name === "localhost" || name === "[::1]" || (isIPv4(name) && name.startsWith("127."));
}

export function portOf(env: Env): number {
  const text = env.API_SERVER_PORT?.trim() || String(DEFAULT_PORT);
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw invalidConfig(`API_SERVER_PORT is ${JSON.stringify(text)}, which is no port. Use a number from 1 to 65535.`);
}

export const addressOf = (env: Env): Address => ({
  host: env.API_SERVER_HOST?.trim().replace(/^\[(.*)\]$/, "$1") || "127.0.0.1",
  port: portOf(env),
});

/** Where a client on this machine finds a server that is bound to this address. */
export function urlOf({ host, port }: Address): string {
  const name = hostnameOf(host);
  return `http://${name === "0.0.0.0" ? "127.0.0.1" : name === "[::]" ? "[::1]" : name}:${port}`;
}
