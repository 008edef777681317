import { expect, test } from "vitest";
import { serveCli } from "../support/server.ts";
import { createWorld } from "../support/world.ts";

test("the page needs no key, has a strict policy, and loads under 100 KB of compressed script", async () => {
  const { url } = await serveCli(await createWorld());
  const page = await fetch(url);
  const policy = page.headers.get("content-security-policy");
  expect(policy).toContain("default-src 'none'");
  expect(policy).not.toMatch(/unsafe|\*|https?:|data:/);
  expect(page.headers.get("cache-control")).toBe("no-cache");

  const scripts = (await page.text()).match(/\/assets\/[^"]+\.js/g);
  let bytes = 0;
  for (const path of scripts) {
    const { headers } = await fetch(url + path);
    expect(headers.get("content-encoding")).toBe("gzip");
    expect(headers.get("cache-control")).toContain("immutable");
    bytes += Number(headers.get("content-length"));
    const plain = await fetch(url + path, { headers: { "accept-encoding": "identity" } });
    expect(plain.headers.get("content-encoding")).toBeNull();
  }
  expect(bytes).toBeGreaterThan(0);
  expect(bytes).toBeLessThan(100_000);
  for (const path of ["/assets/missing.js", "/assets/..%2f..%2fcli.js"])
    expect((await fetch(url + path)).status).toBe(404);
});
