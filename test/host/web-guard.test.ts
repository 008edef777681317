import fc from "fast-check";
import { expect, test } from "vitest";
import { addressGuard, isPublicAddress } from "../../src/host/web/guard.ts";

// Nothing here opens a connection or looks up a name.

test.each(
  `0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.31.0.1 192.168.0.1 198.18.0.1 224.0.0.1 255.255.255.255
   :: ::1 ::7f00:1 fe80::1%eth0 FD00::1 fec0::1 ff02::1 2001::1 2002:a00:1:: 64:ff9b:: 64:ff9b:1::1 200::1 name`.split(
    /\s+/,
  ),
)("%s is not public", (address) => expect(isPublicAddress(address)).toBe(false));

test.each(["8.8.8.8", "172.32.0.1", "100.128.0.1", "2606:4700::1111", "2001:4860:4860::8888"])(
  "%s is public",
  (address) => expect(isPublicAddress(address)).toBe(true),
);

test("an IPv4 address inside an IPv6 one is judged as itself", () => {
  const prefix = fc.constantFrom("::ffff:", "0:0:0:0:0:FFFF:", "64:ff9b::");
  const same = (address, start) => isPublicAddress(start + address) === isPublicAddress(address);
  fc.assert(fc.property(fc.ipV4(), prefix, same), { seed: 1, numRuns: 1000 });
});

test.each([
  ["Wiki.LAN", "http://wiki.lan./", true],
  ["*.lan", "http://wiki.lan/", true],
  ["*.lan", "http://wikilan/", false],
  ["wiki.lan:443", "https://wiki.lan/", true],
  ["wiki.lan:80", "https://wiki.lan/", false],
  ["127.0.0.0/8", "http://wiki.lan/", true],
  ["[::1]:81", "http://[::1]:81/", true],
  ["::1", "http://wiki.lan/", false],
  ["*", "http://wiki.lan/", true],
])("allowing %s, %s passes: %s", async (entry, url, passes) => {
  const guard = addressGuard([entry], "list", async () => [{ address: "127.0.0.1", family: 4 }]);
  expect(
    await guard(new URL(url)).then(
      () => true,
      () => false,
    ),
  ).toBe(passes);
});

test.each(["http://wiki.lan/", "10.0.0.0/99"])("the entry %s is refused", (entry) =>
  expect(() => addressGuard([entry], "list")).toThrow(/list cannot hold/),
);
