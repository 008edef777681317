import { isIP } from "node:net";
import { invalidInput } from "../../core/errors.ts";
import { addressGuard, isPublicAddress } from "../../host/web/guard.ts";

const SETTING = "server.callback_hosts";

/** Rejects unless `hosts` lists the URL's host. Being public is not enough, and no name is looked up. */
export async function allowedCallbackUrl(written: string, hosts: readonly string[]): Promise<URL> {
  const url = URL.canParse(written) ? new URL(written) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw invalidInput("callback_url must be an http or https URL.");
  }
  if (await isListed(url, hosts)) return url;
  throw invalidInput(
    `This server sends no callbacks to ${url.host}. Use hermes_wait, or have the host added to ${SETTING}.`,
  );
}

async function isListed(url: URL, hosts: readonly string[]): Promise<boolean> {
  const address = url.hostname.replace(/^\[|\]$/g, "");
  // The guard lets every public address through.
  if (isIP(address) && isPublicAddress(address)) {
    const port = url.port || (url.protocol === "https:" ? 443 : 80);
    return ["*", address, url.hostname, `${url.hostname}:${port}`].some((form) => hosts.includes(form));
  }
  const guard = addressGuard(hosts, SETTING, async () => []);
  return guard(url).then(
    () => true,
    () => false,
  );
}
