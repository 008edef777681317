// Every tool, on a small input and on a large one.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { call, say } from "../../scripts/scripted-model.mjs";
import { withStage } from "../lib/stage.mjs";

const LARGE = Number(process.env.BENCH_TOOL_LINES ?? 100_000);
const MCP_SERVER = join(import.meta.dirname, "../../test/support/mcp-tools-server.mjs");

const range = (count) => Array.from({ length: Math.ceil(count) }, (_, index) => index);
const lineOf = (n) => `const value${n} = compute(${n}); // a line of source\n`;
const linesOf = (count) => range(count).map(lineOf).join("");

function patchOf(numbers) {
  const hunks = numbers.map((n) => `@@\n-${lineOf(n)}+const value${n} = ${n};\n`);
  return { mode: "patch", patch: `*** Begin Patch\n*** Update File: source.js\n${hunks.join("")}*** End Patch` };
}

/** A file of so many lines, the same on one line, and a folder with a file for each 50 of them. */
const filesOf = (lines) => ({
  ...Object.fromEntries(range(lines / 50).map((n) => [`src/${n % 40}/${n}.js`, linesOf(50)])),
  "source.js": linesOf(lines),
  "bundle.min.js": linesOf(lines).replace(/ \/\/.*\n/g, ""),
});

/**
 * By the tool's name and, after a comma, what sets the call apart. A function gets the results so far. Calls with long
 * arguments come last, since every later request carries them.
 */
function callsOn(lines, pageUrl) {
  const onProcess = (request) => (results) => ({ ...request, session_id: results["terminal, background"].session_id });
  const last = lines - 1;
  return {
    read_file: { path: "source.js", offset: lines - 10 },
    "read_file, minified": { path: "bundle.min.js" },
    "search_files, content": { pattern: "value7 =" },
    "search_files, minified": { pattern: `value${last} =`, path: "bundle.min.js" },
    "search_files, names": { pattern: "*7.js", target: "files" },
    "terminal, the first effect": { command: "true" },
    terminal: { command: "cat source.js" },
    "terminal, background": { command: "cat source.js; read line", background: true },
    "process, list": { action: "list" },
    "process, submit": onProcess({ action: "submit", data: "Enough" }),
    "process, wait": onProcess({ action: "wait" }),
    "process, poll": onProcess({ action: "poll" }),
    "process, log": onProcess({ action: "log", offset: lines - 10 }),
    "execute_code, JavaScript": { language: "javascript", code: `for (let n = 0; n < ${lines}; n++) console.log(n)` },
    "execute_code, Python": { code: `for n in range(${lines}): print(n)` },
    "execute_code, 50 tool calls": {
      code: `for n in range(50): read_file(path="source.js", offset=${lines} - n)["content"]`,
    },
    web_search: { query: "source" },
    web_extract: { urls: [pageUrl] },
    memory: { target: "memory", action: "add", content: "A fact.".padEnd(Math.min(lines, 2000), " More.") },
    clarify: { question: "Which one?" },
    delegate_task: { tasks: range(lines / 1000).map((n) => ({ goal: `Piece ${n}` })) },
    "patch, exact": { path: "source.js", old_string: "value7 = compute(7)", new_string: "value7 = 7" },
    "patch, minified": { path: "bundle.min.js", old_string: `compute(${last})`, new_string: "0" },
    "patch, V4A": patchOf([8]),
    "patch, a hunk each 50 lines": patchOf(range(lines / 50).map((n) => n * 50 + 9)),
    "cronjob, create": { action: "create", schedule: "every 1h", prompt: linesOf(lines / 100) },
    "cronjob, list": { action: "list" },
    send_message: { message: linesOf(lines / 100) },
    "mcp_tools_echo, an MCP server's": { words: linesOf(lines / 10) },
    write_file: { path: "written.js", content: linesOf(lines / 10) },
  };
}

/** On loopback: a page, a search service and a webhook. */
async function startSite(lines) {
  const page = linesOf(lines).slice(0, 1e6).replace(/.+/g, "<p>$&</p>");
  const results = range(lines / 100).map((n) => ({ url: `https://example.com/${n}`, content: lineOf(n) }));
  const site = createServer((request, response) => {
    const answers = { "/": page, "/search": JSON.stringify({ results }), "/hook": "" };
    request
      .resume()
      .on("end", () => response.setHeader("content-type", "text/html").end(answers[request.url.split("?")[0]]));
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  return site;
}

/** Each figure runs from the model's call to its next request, so it takes in the journal and the snapshot. */
async function timeTools(options, lines) {
  const site = await startSite(lines);
  const url = new URL(`http://127.0.0.1:${site.address().port}`);
  const calls = Object.entries(callsOn(lines, url.href));
  const [figures, results] = [[], {}];
  let calledAt;
  function respond(turn) {
    if (turn.told.includes("Piece")) return say("Done.");
    if (turn.step > 0) {
      const [name] = calls[turn.step - 1];
      figures.push([`${name}: ms, ${lines.toLocaleString("en")} lines`, performance.now() - calledAt]);
      results[name] = turn.results.at(-1);
    }
    if (turn.step === calls.length) return say("Done.");
    const [name, args] = calls[turn.step];
    calledAt = performance.now();
    return call(name.split(",")[0], typeof args === "function" ? args(results) : args);
  }
  const config = {
    toolsets: ["all", "tools"],
    // A summarised conversation would lose the script its count of steps.
    model: { context_length: 10_000_000 },
    delegation: { max_concurrent_children: 100 },
    web: { allowed_hosts: [url.host], backend: "searxng", base_url: url.href },
    messaging: { targets: { team: { url: `${url}hook` } } },
    mcp_servers: { tools: { command: process.execPath, args: [MCP_SERVER] } },
  };
  await withStage(options, { respond, config, files: filesOf(lines) }, async (stage) => {
    const depute = await stage.open({ onClarify: async () => "The first" });
    const task = await (await depute.submit({ goal: "Go", interactive: true })).result();
    assert.equal(task.result, "Done.", task.error);
  }).finally(() => site.close());
  for (const [name, { error }] of Object.entries(results)) assert.ok(!error, `${name}: ${error}`);
  return figures;
}

export async function tools(options) {
  const [small, large] = [await timeTools(options, 100), await timeTools(options, LARGE)];
  return Object.fromEntries(small.flatMap((figure, index) => [figure, large[index]]));
}
