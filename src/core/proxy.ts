export const LOOPBACK = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/;

/** The proxy that the usual variables name for a URL, if any. Loopback is always reached directly. */
export function proxyFor(url: URL, env: Readonly<Record<string, string | undefined>>): string | undefined {
  const secure = url.protocol === "https:";
  const proxy = secure ? env.https_proxy || env.HTTPS_PROXY : env.http_proxy || env.HTTP_PROXY;
  if (!proxy || LOOPBACK.test(url.hostname)) return undefined;
  const spellings = [`.${url.hostname}`, `.${url.hostname}:${url.port || (secure ? 443 : 80)}`];
  const exempts = (entry: string) =>
    entry === "*" || spellings.some((host) => host.endsWith(`.${entry.replace(/^\*?\./, "")}`));
  const exemptions = (env.no_proxy || env.NO_PROXY)?.toLowerCase().match(/[^,\s]+/g);
  if (exemptions?.some(exempts)) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}
