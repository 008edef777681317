// Blocks that need other people's programs. Run by `npm run test:interop`.
import { symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import { load } from "js-yaml";
import { expect } from "vitest";
import { binFolders } from "../../../interop/install.mjs";
import { scriptFor, setUpClaude, setUpCodex, setUpOpencode } from "../../../interop/programs.ts";
import { toolOf } from "../../../interop/tools.mjs";
import { vendorScriptFor } from "../../../interop/vendor-model.ts";
import { freePort } from "../../../scripts/free-port.mjs";
import { listen } from "../../bridge/support.ts";
import { toolsServer } from "../../support/mcp-tools-server.mjs";
import { call, say, until } from "../../support/world.ts";
import { example, fill } from "../example.ts";
import { createReader, expectRepaired, REPAIR, REPAIRED } from "../reader.ts";

async function readerWithPrograms(options) {
  const reader = await createReader(options);
  reader.env.PATH = [...binFolders, reader.env.PATH].join(delimiter);
  return reader;
}

/** Passes an outside agent's variables through the sandbox. */
function passOn(reader, variables, yaml = "") {
  Object.assign(reader.env, variables);
  reader.configure(`${yaml}\nterminal: { env_passthrough: [${Object.keys(variables)}] }`);
}

export const outside = [
  example("docs/clients.md", ["export HERMES", "claude mcp", "codex mcp"], async (exports, claude, codex) => {
    const [reader, model] = [await readerWithPrograms(), await vendorScriptFor([say("done")])];
    const { type, serve, address, read, user, env } = reader;
    const { key } = await serve();
    Object.assign(env, setUpClaude(reader, model), setUpCodex(reader, model), { DISABLE_AUTOUPDATER: "1" });
    const before = fill(exports, { "127.0.0.1:8642": address, KEY: key });
    for (const line of claude.split("\n")) {
      // It starts a stdio server only in a folder that a person has trusted.
      const listed = await type(`${before}\n${line}\nclaude mcp list`);
      expect(listed).toMatch(line.includes("http") ? /^depute: .*Connected/m : /^depute: depute mcp/m);
      expect(read(join(user, ".claude.json"))).not.toContain(key);
      await type("claude mcp remove depute");
    }
    for (const line of codex.split("\n")) {
      const listed = await type(`${before}\n${line}\ncodex mcp list\ncodex mcp remove depute`);
      expect(listed).toMatch(line.includes("--url") ? /^depute +http.*enabled/m : /^depute +depute +mcp.*enabled/m);
    }
  }),

  example("docs/workers.md", "--worker claude", async (lines) => {
    const reader = await readerWithPrograms();
    passOn(reader, setUpClaude(reader, await vendorScriptFor([call("Bash", { command: REPAIR }), say("Repaired.")])));
    expect(await reader.type(lines)).toContain("CONFIDENCE: PERFECT");
    expect(reader.read("add.js")).toBe(REPAIRED);
    expect(reader.turns).toEqual([]);
  }),

  example("docs/acp.md", "opencode", async (yaml) => {
    const reader = await readerWithPrograms();
    const model = await scriptFor([call("bash", { command: REPAIR, description: "Repair" }), say("Repaired.")]);
    passOn(reader, setUpOpencode({ ...reader, user: join(reader.user, ".coder") }, model), yaml);
    expectRepaired(await reader.json("run", "brief.md", "--worker", "coder"), reader);
  }),

  example("docs/mcp-servers.md", "server-filesystem", async (yaml) => {
    const tracker = await listen(async (request) => {
      if (request.headers.get("authorization") !== "Bearer tracker-token") return new Response(null, { status: 401 });
      const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
      await toolsServer().connect(transport);
      return await transport.handleRequest(request);
    });
    const use = (pattern, input) => (turn) =>
      call(
        turn.tools.find((name) => pattern.test(name)),
        input(),
      );
    const replies = [
      use(/notes.*read_text_file/, () => ({ path: note })),
      use(/tracker.*echo/, () => ({ words: "Ticket 7" })),
      say("done"),
    ];
    const { write, user, root, configure, type, turns } = await createReader({ agents: { "": replies } });
    const note = write(join(user, "notes/today.md"), "Buy tea");
    // npx finds the installed server above the project, and needs no registry.
    symlinkSync(dirname(binFolders[0]), join(root, "node_modules"));
    configure(fill(yaml, { "https://tracker.example.com": tracker }));
    await type("npm config set offline true; depute run Look", { TRACKER_TOKEN: "tracker-token" });
    expect(JSON.stringify(turns.at(-1).results)).toMatch(/Buy tea.*Ticket 7/);
  }),

  example("docs/observability.md", "scrape_configs", async (yaml) => {
    const { serve, write, type, address, root } = await createReader();
    const [{ key }, port] = [await serve(), await freePort()];
    write("../depute-key", `${key}\n`);
    const filled = fill(yaml, { "/etc/prometheus": root, "127.0.0.1:8642": address });
    write("prometheus.yml", `global: { scrape_interval: 1s }\n${filled}`);
    await type(`${toolOf("prometheus")} --web.listen-address 127.0.0.1:${port} &`);
    const query = `http://127.0.0.1:${port}/api/v1/label/__name__/values`;
    const names = async () => await (await fetch(query).catch(() => undefined))?.text();
    await until("a scrape", async () => (await names())?.includes('"depute_'));
  }),

  example("docs/verify-any-agent.md", "on: pull_request", async (workflow) => {
    const { write, type, sh, read, root, user } = await createReader();
    await type(`${toolOf("actionlint")} ${write("../verify.yml", workflow)}`);
    write(join(root, "node_modules/.bin/depute"), read(join(user, ".local/bin/depute")));
    sh(`git switch -qc work; ${REPAIR}; git commit -qam Repair`);
    const variables = { BASE: "main", RUNNER_TEMP: root, GITHUB_STEP_SUMMARY: join(root, "summary") };
    await type(load(workflow).jobs.verify.steps.at(-1).run, { ...variables, npm_config_offline: "true" });
    expect(read("../summary")).toContain("STATUS: verified");
  }),
];
