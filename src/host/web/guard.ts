import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { BlockList, isIP } from "node:net";
import { DeputeError } from "../../core/errors.ts";

/**
 * Rejects unless the URL may be fetched. Resolves with the addresses that it checked, and the caller must connect to
 * those alone: a second lookup could give another answer. `undefined` means that the host is allowed by name.
 */
export type Guard = (url: URL) => Promise<readonly LookupAddress[] | undefined>;

interface Allowance {
  readonly port?: number;
  readonly name?: string;
  readonly range?: BlockList;
}

/** IANA's special-purpose ranges, multicast, and the public-looking address of Azure's host agent. */
const NOT_PUBLIC = `0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12
  192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
  2001::/23 2001:db8::/32 2002::/16 3fff::/20`;
const GLOBAL_IPV6 = /^[23][\da-f]{3}:/;
/** IPv4-mapped and NAT64 addresses, which lead to the IPv4 address in their last 32 bits. */
const CARRIES_IPV4 = /^(?:::ffff:([\da-f]+):|64:ff9b::(?:([\da-f]+):)?)([\da-f]*)$/;

let notPublic: BlockList | undefined;

const familyOf = (address: string) => (isIP(address) === 6 ? "ipv6" : "ipv4");
const bare = (hostname: string) => hostname.replace(/^\[|\]$|\.$/g, "");

function rangeOf(blocks: readonly string[]): BlockList {
  const range = new BlockList();
  for (const [address = "", bits] of blocks.map((block) => block.split("/"))) {
    if (bits) range.addSubnet(address, Number(bits), familyOf(address));
    else range.addAddress(address, familyOf(address));
  }
  return range;
}

function canonical(address: string): string {
  if (isIP(address) !== 6) return address;
  const short = bare(new URL(`http://[${address.replace(/%.*/, "")}]`).hostname);
  const match = CARRIES_IPV4.exec(short);
  if (!match) return short;
  const halves = [match[1] ?? match[2], match[3]].map((half) => Number.parseInt(half || "0", 16));
  return halves.flatMap((half) => [half >> 8, half & 255]).join(".");
}

/** Whether an IP address belongs to the internet at large. Pure; anything that is not an address is not public. */
export function isPublicAddress(written: string): boolean {
  const address = canonical(written);
  if (isIP(address) !== 4 && !(isIP(address) === 6 && GLOBAL_IPV6.test(address))) return false;
  notPublic ??= rangeOf(NOT_PUBLIC.split(/\s+/));
  return !notPublic.check(address, familyOf(address));
}

function parseAllowance(entry: string, setting: string): Allowance {
  try {
    if (isIP(entry.replace(/\/\d+$/, ""))) return { range: rangeOf([entry]) };
    const [, host = "", written] = /^(\[.+\]|[^:/@]+)(?::(\d+))?$/.exec(entry) ?? [];
    const name = bare(decodeURIComponent(new URL(`http://${host}`).hostname));
    const port = written ? Number(written) : undefined;
    return isIP(name) ? { port, range: rangeOf([name]) } : { port, name };
  } catch (cause) {
    const forms = "Write a host, host:port, *.domain, an IP address or a range such as 10.0.0.0/8.";
    throw new DeputeError("invalid_config", `${setting} cannot hold ${JSON.stringify(entry)}. ${forms}`, { cause });
  }
}

const fits = (host: string, name: string) =>
  name === "*" || name === host || (name.startsWith("*.") && host.endsWith(name.slice(1)));

/** Lets through public addresses, and whatever is in `allowed`. `setting` names that list in a refusal. */
export function addressGuard(
  allowed: readonly string[],
  setting: string,
  resolve = (host: string) => lookup(host, { all: true }),
): Guard {
  const allowances = allowed.map((entry) => parseAllowance(entry, setting));
  return async (url) => {
    const host = bare(url.hostname);
    const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
    const relevant = allowances.filter((one) => (one.port ?? port) === port);
    if (relevant.some(({ name }) => name && fits(host, name))) return undefined;

    const found = isIP(host) ? [{ address: host, family: isIP(host) }] : await resolve(url.hostname);
    const permitted = found.filter(
      ({ address }) =>
        isPublicAddress(address) || relevant.some(({ range }) => range?.check(address, familyOf(address))),
    );
    if (permitted.length > 0) return permitted;
    throw new DeputeError(
      "invalid_input",
      `Refused: ${url.host} is a private, loopback or link-local address. ` +
        `Only the user can allow it, under ${setting} in config.yaml.`,
    );
  };
}
