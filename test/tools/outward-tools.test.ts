import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { findSearchService, loadSettings } from "../../src/config/index.ts";
import { createMask, MASKED } from "../../src/core/secrets.ts";
import { addressGuard } from "../../src/host/web/guard.ts";
import { webRequest } from "../../src/host/web/request.ts";
import { outwardTools } from "../../src/library/outward-tools.ts";
import { memoryFor } from "../../src/tools/memory.ts";
import { formatFor } from "../../src/tools/webhooks.ts";
import { toolWorld } from "../support/tools.ts";

const KEY = "key-0123456789abcdefghij";

async function serve(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    requests.push({ url: request.url, headers: request.headers, body: body && JSON.parse(body) });
    answer(response, request.url);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { server, requests, port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` };
}
const page =
  (body, type = "text/html", headers = {}) =>
  (response) =>
    response.writeHead(200, { "content-type": type, ...headers }).end(body);

async function open(config = {}, { env, onClarify, grants } = {}) {
  const world = toolWorld({ grants });
  const settings = await loadSettings({ config, env: { ...world.env, SOME_API_KEY: KEY, ...env } });
  const tools = outwardTools(settings, { onClarify });
  const mask = createMask(settings.secrets);
  const use = (name, input, more) =>
    world.call(
      tools.find((tool) => tool.name === name),
      input,
      { mask, ...more },
    );
  return { ...world, settings, tools, mask, use };
}

async function extract(site, input = {}) {
  const { use } = await open({ web: { allowed_hosts: [site.host] } });
  return (await use("web_extract", { urls: [`${site.url}/a/b`], ...input })).results[0];
}

test("only what is configured is offered", async () => {
  const names = async (...args) =>
    (await open(...args)).tools.filter((tool) => tool.parameters).map(({ name }) => name);
  expect(await names({ web: { backend: "firecrawl" } })).toEqual(["web_extract", "memory", "clarify"]);
  const env = { TAVILY_API_KEY: KEY };
  expect(await names({ terminal: { network: false } }, { env })).toEqual(["memory", "clarify"]);
  expect(await names({ messaging: { targets: { a: "http://127.0.0.1/" } } }, { env })).toHaveLength(5);
  await expect(names({ web: { backend: "tavly" } })).rejects.toThrow(/did you mean "tavily"/);
});

describe("web_extract", () => {
  test("turns a page into Markdown", async () => {
    const html = `<!doctype html><html><head><meta charset="iso-8859-1"><title>Caf\xe9 &amp; co</title><style>p{}</style></head>
      <body><script>no()</script><h1>Menu</h1><a href="../tea">Tea</a><pre>a_b\n  c</pre>
      <table><tr><th>x</th><th>y</th></tr><tr><td></td><td>1|2</td></tr></table></body></html>`;
    const site = await serve(page(gzipSync(Buffer.from(html, "latin1")), "text/html", { "content-encoding": "gzip" }));
    expect(await extract(site)).toMatchObject({
      title: "Café & co",
      content: `# Menu\n\n[Tea](${site.url}/tea)\n\n\`\`\`\na_b\n  c\n\`\`\`\n\n| x | y |\n| --- | --- |\n|  | 1\\|2 |`,
      error: null,
    });
  });

  test("refuses loopback however it is spelt, without connecting", async () => {
    const site = await serve(page("private"));
    const hosts = ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"];
    const { results } = await (await open()).use("web_extract", {
      urls: hosts.map((host) => `http://${host}:${site.port}`),
    });
    for (const { error } of results) expect(error).toMatch(/private.*web\.allowed_hosts/);
    expect(site.requests).toEqual([]);
  });

  test("checks every redirect, and ends a loop", async () => {
    const inner = await serve(page("private"));
    const to = (location) => serve((response) => response.writeHead(302, { location }).end("moved"));
    expect((await extract(await to(inner.url))).error).toMatch(/private/);
    expect((await extract(await to("data:,x"))).error).toMatch(/Only http/);
    expect((await extract(await to("/again"))).error).toMatch(/10 redirects/);
    expect(inner.requests).toEqual([]);
  });

  test("connects to the address that was checked, through a proxy too", async () => {
    const site = await serve(page("direct"));
    const proxy = await serve(page(""));
    proxy.server.on("connect", ({ url }, socket) => {
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      socket.once("data", () => socket.end(`HTTP/1.1 200 OK\r\ncontent-length: ${url.length}\r\n\r\n${url}`));
    });
    const guard = addressGuard([site.host], "list", async () => [{ address: "127.0.0.1", family: 4 }]);
    const url = new URL(`http://site.invalid:${site.port}`);
    const get = async (env) =>
      String((await webRequest(url, { guard, env, signal: new AbortController().signal })).body);
    expect(await get({ HTTP_PROXY: proxy.url })).toBe(site.host);
    expect(await get({ HTTP_PROXY: proxy.url, NO_PROXY: "other, .invalid" })).toBe("direct");
    expect(site.requests[0].headers.host).toBe(url.host);
  });

  test("bounds size and time, and masks before it cuts", async () => {
    const huge = await serve(page(gzipSync("x".repeat(9e6)), "text/plain", { "content-encoding": "gzip" }));
    const { content, truncated } = await extract(huge, { char_limit: 1e7 });
    expect([content.length, truncated]).toEqual([5 * 2 ** 20, true]);
    expect((await extract(await serve(page(KEY, "text/plain")), { char_limit: 9 })).content).toBe(MASKED.slice(0, 9));
    const slow = await serve((response) => response.write("a"));
    const request = { seconds: 0.05, env: {}, signal: new AbortController().signal };
    await expect(webRequest(new URL(slow.url), request)).rejects.toThrow(/longer than/);
  });

  test("says why a page cannot be read", async () => {
    expect((await extract(await serve(page("%PDF", "application/pdf")))).error).toMatch(/not text/);
    expect((await extract(await serve((response) => response.writeHead(404).end()))).error).toMatch(/404/);
    const site = await serve(page("hi"));
    expect((await extract(site, { urls: [`${site.url}/?k=${KEY}`] })).error).toMatch(/secret/);
    const offline = await open({}, { grants: { network: false } });
    await expect(offline.use("web_extract", { urls: [site.url] })).rejects.toThrow(/may not use the network/);
  });
});

describe("web_search", () => {
  const hits = (field) => [1, 2].map((n) => ({ title: `T${n}`, url: `u${n}`, [field]: `D${n}` }));
  test.each([
    ["searxng", { results: hits("content") }, { url: "/search?q=a%26b&format=json" }],
    ["brave", { web: { results: hits("description") } }, { headers: { "x-subscription-token": KEY } }],
    ["tavily", { results: hits("content") }, { headers: { authorization: `Bearer ${KEY}` }, body: { query: "a&b" } }],
  ])("speaks to %s", async (backend, answer, request) => {
    const site = await serve(page(JSON.stringify(answer)));
    const { use } = await open({ web: { backend, base_url: site.url, api_key: KEY } });
    expect(await use("web_search", { query: "a&b", limit: 1 })).toEqual({
      success: true,
      data: { web: [{ title: "T1", url: "u1", description: "D1", position: 1 }] },
    });
    expect(site.requests).toMatchObject([request]);
  });

  test("a key from the environment stays with its service", async () => {
    const web = { backend: "tavily", base_url: "http://127.0.0.1" };
    expect(findSearchService((await open({ web }, { env: { TAVILY_API_KEY: KEY } })).settings).apiKey).toBeUndefined();
  });
});

describe("send_message", () => {
  test("mentions stay text, and keys stay home", async () => {
    const site = await serve((response) => response.writeHead(204).end());
    const targets = { s: { url: site.url, format: "slack" }, d: { url: site.url, format: "discord" } };
    const { use } = await open({ messaging: { targets } });
    await use("send_message", { target: "s", message: "<!channel> & co" });
    await use("send_message", { target: "d", message: `@everyone ${KEY}` });
    await expect(use("send_message", { target: "d", message: "x".repeat(2001) })).rejects.toThrow(/2000/);
    await expect(use("send_message", { target: "constructor", message: "x" })).rejects.toThrow(/one of: s, d/);
    expect(site.requests.map(({ body }) => body)).toEqual([
      { text: "&lt;!channel&gt; &amp; co", link_names: false },
      { content: `@everyone ${MASKED}`, allowed_mentions: { parse: [] } },
    ]);
  });

  test("the URL is a secret, in a failure too", async () => {
    const site = await serve((response, path) => response.writeHead(404).end(path));
    const token = "t".repeat(24);
    const { use, mask } = await open({ messaging: { targets: { team: `${site.url}/${token}` } } });
    await expect(use("send_message", { message: "hi" })).rejects.toThrow(/^team answered HTTP 404\. [\w ]+\.$/);
    expect(mask(`${site.url}/${token} ${token}`)).toBe(`${MASKED} ${MASKED}`);
  });

  test("the format follows from the address", () => {
    const hosts = ["hooks.slack.com", "discord.com", "example.com"];
    expect(hosts.map((host) => formatFor(new URL(`https://${host}`)))).toEqual(["slack", "discord", "json"]);
  });
});

describe("memory", () => {
  test("edits a file as people save it, all or nothing, within its limit", async () => {
    const { use, home, write, read } = await open();
    expect(memoryFor(home)).toBe("");
    const file = write(join(home, "memories/USER.md"), "\ufefflikes tea\r\n§ \r\nlikes vim\r\n");
    const edit = (input) => use("memory", { target: "user", ...input });
    const remove = { action: "remove", old_text: "vim" };
    expect((await edit({ action: "remove", old_text: "likes" })).error).toMatch(/Several/);
    expect(await edit({ operations: [remove, { action: "add", content: "x".repeat(1375) }] })).toMatchObject({
      success: false,
      current_entries: ["likes tea", "likes vim"],
    });
    await edit({ action: "replace", old_text: "tea", content: KEY });
    expect(await edit({ action: "add", content: "likes vim" })).toMatchObject({ success: true, entry_count: 2 });
    expect(read(file)).toBe(`${MASKED}\n§\nlikes vim`);
    expect(memoryFor(home)).toContain("likes vim");
  });

  test("writers wait for another process, and outlive it", async () => {
    const { use, home, write } = await open();
    const lock = write(join(home, "memories/.memory.lock"), "");
    const hold = `globalThis.lock = new (require("@photostructure/sqlite").DatabaseSync)(process.argv[1]);
      lock.exec("BEGIN IMMEDIATE"); console.log("held"); process.stdin.resume()`;
    const holder = spawn(process.execPath, ["-e", hold, lock]);
    onTestFinished(() => holder.kill());
    await once(holder.stdout, "data");
    const writes = [..."abcdefgh"].map((content) => use("memory", { target: "memory", action: "add", content }));
    await new Promise((resolve) => setTimeout(resolve, 200));
    expect(memoryFor(home)).toBe("");
    holder.kill("SIGKILL");
    await Promise.all(writes);
    expect(memoryFor(home).split("§")).toHaveLength(8);
  });
});

test("clarify gives the answer, gives way to a stop, and says when nobody is there", async () => {
  const input = { question: "Which?", choices: ["a", "b"] };
  const answered = await open({}, { onClarify: async ({ choices }) => choices[1] });
  expect(await answered.use("clarify", input)).toEqual({
    question: "Which?",
    choices_offered: ["a", "b"],
    user_response: "b",
  });
  const silent = await open({}, { onClarify: () => new Promise(() => {}) });
  await expect(silent.use("clarify", input, { signal: AbortSignal.timeout(20) })).rejects.toThrow(/Stopped/);
  await expect((await open()).use("clarify", input)).rejects.toThrow(/Nobody can answer/);
});
