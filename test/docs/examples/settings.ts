// Each is saved as config.yaml, and a task then shows that it took effect.
import { join, resolve } from "node:path";
import { Ajv } from "ajv";
import { expect } from "vitest";
import { listen } from "../../bridge/support.ts";
import { call, say, shell } from "../../support/world.ts";
import { example, fill } from "../example.ts";
import { spanIn } from "../pages.ts";
import { createHost, createReader, expectRepaired, PROJECT, REPAIR } from "../reader.ts";

const WORK = { "work.sh": `#!/bin/sh\ncat > /dev/null\n${REPAIR}\necho Repaired.\n` };

export const settings = [
  example("docs/configuration.md", "writable:", async (yaml) => {
    const agents = { "": [shell("echo kept > ~/data/note"), say("done")] };
    const { configure, json, model, turns, sh } = await createReader({ agents });
    sh("mkdir ~/data");
    configure(fill(yaml, { "http://127.0.0.1:11434/v1": model.url }));
    await json("run", "Keep a note");
    expect(turns[0].body.model).toBe("qwen3-coder");
    expect(JSON.stringify(turns[0].body.tools)).toContain("strong");
    expect(sh("cat ~/data/note")).toBe("kept\n");
  }),

  example("docs/configuration.md", "yaml-language-server", async (yaml) => {
    const { type, read, home } = await createReader();
    await type(`cd ~/.depute; ${spanIn("docs/configuration.md", "config schema >")}`);
    const [, schema] = /\$schema=(.+)/.exec(yaml);
    const isValid = new Ajv({ strict: false }).compile(JSON.parse(read(join(home, schema))));
    expect([{ max_spawn_depth: 2 }, { max_depth: 2 }].map((delegation) => isValid({ delegation }))).toEqual([
      true,
      false,
    ]);
  }),

  example("docs/configuration.md", "messaging:", async (yaml) => {
    const posts = {};
    const url = await listen(async (request) => {
      posts[new URL(request.url).pathname] = await request.json();
      return Response.json({});
    });
    const send = (target) => call("send_message", { target, message: "Shipped" });
    const { configure, type } = await createReader({ agents: { "": [send("team"), send("alerts"), say("done")] } });
    configure(yaml);
    await type("depute run Announce", { SLACK_WEBHOOK_URL: `${url}/slack`, ALERTS_URL: `${url}/alerts` });
    expect(posts).toMatchObject({ "/slack": { text: "Shipped" }, "/alerts": { content: "Shipped" } });
  }),

  example("docs/models.md", "provider: custom", async (yaml) => {
    const reader = await createReader();
    reader.configure(fill(yaml, { NAME: "local", "http://127.0.0.1:8080/v1": reader.model.url }));
    expectRepaired(await reader.json("run", "brief.md"), reader);
    expect(reader.turns[0].body.model).toBe("local");
  }),

  example("docs/judge.md", "judge: true", async (yaml) => {
    const verdict = { claim_id: "req-1", verdict: "PASS", reason: "It adds." };
    const verdicts = [{ ...verdict, citations: [{ path: "add.js", quote: "a + b" }] }];
    const first = ({ tools }) =>
      tools.includes("submit_verdicts") ? call("submit_verdicts", { verdicts }) : shell(REPAIR);
    const reader = await createReader({ agents: { "": [first, say("done")] } });
    reader.configure(yaml);
    const task = await reader.json("run", "Repair add", "--accept", "The function adds its arguments");
    expectRepaired(task, reader);
    expect(task.report.confidence).toBe("VERIFIED");
  }),

  example("docs/verification.md", "typecheck:", async (yaml) => {
    const files = { "package.json": fill(PROJECT["package.json"], { '"test"': '"test:unit"' }) };
    const reader = await createReader({ files });
    for (const program of ["tsc", "biome", "make", "ruff"]) reader.install(program, "grep -q + add.js");
    reader.configure(yaml);
    const bullets = ["Tests pass", "Typecheck passes", "Lint is clean", "The project builds", "Formatting is clean"];
    const task = await reader.json("run", "Fix the failing tests", ...bullets.flatMap((one) => ["--accept", one]));
    expect(task.report.confidence).toBe("PERFECT");
    for (const [, command] of yaml.matchAll(/"(.+)"/g)) expect(JSON.stringify(task.report)).toContain(command);
  }),

  example("docs/worktrees.md", "setup:", async (yaml) => {
    const agents = { "": [shell("cat node_modules/local/index.js vendor/add.js"), say("done")] };
    const files = { "local/package.json": '{ "name": "local" }', "local/index.js": "// installed\n" };
    const { configure, type, turns } = await createReader({
      files: { ...files, ".gitignore": "node_modules" },
      agents,
    });
    await type(`git config --global protocol.file.allow always; npm config set audit false; npm install --offline ./local
      git clone -q . ../vendor; git submodule -q add "$PWD/../vendor" vendor; git add -A; git commit -qm Vendor`);
    configure(yaml);
    await type("depute run -w Look");
    expect(turns[1].results[0].output).toMatch(/installed\nexports\.add/);
  }),

  example("docs/command-worker.md", "type: command", async (yaml) => {
    const reader = await createReader({ files: WORK });
    reader.configure(yaml);
    expectRepaired(await reader.json("run", "brief.md", "--worker", "script"), reader);
  }),

  example("docs/gateway-worker.md", "type: gateway", async (yaml) => {
    const [host, reader] = [await createHost(), await createReader()];
    reader.configure(fill(yaml, { "box:8642": host.address }));
    reader.env.BOX_KEY = host.key;
    expectRepaired(await reader.json("run", "brief.md", "--worker", "box"), host);
  }),

  example("docs/dispatch.md", "type: bridge", async (yaml) => {
    const [host, reader] = [await createHost(), await createReader()];
    reader.configure(fill(yaml, { "host:8081": host.address }));
    reader.env.FAR_TOKEN = host.key;
    expectRepaired(await reader.json("dispatch", "brief.md", "--worker", "far"), host);
  }),

  example("docs/workers.md", "my-agent", async (yaml) => {
    const [host, reader] = [await createHost(), await createReader({ files: WORK })];
    const script = JSON.stringify({ turns: { "": [{ run: "echo $MY_KEY > ~/.my-agent/key" }, { say: "Saved." }] } });
    reader.install("my-agent", `exec node ${resolve("test/support/acp-agent.mjs")} '${script}'`);
    reader.sh("mkdir ~/.my-agent");
    reader.configure(fill(yaml, { "host:8642": host.address, "host:8081": host.address }));
    Object.assign(reader.env, { MY_KEY: "mine", BOX_KEY: host.key, FAR_TOKEN: host.key });
    const answers = { coder: "Saved.", script: "Repaired.", box: "Nothing to report.", far: "Nothing to report." };
    for (const [worker, answer] of Object.entries(answers)) {
      const task = await reader.json("run", "Look around", "--worker", worker);
      expect(task, worker).toMatchObject({ status: "completed", result: expect.stringContaining(answer) });
    }
    expect(reader.sh("cat ~/.my-agent/key")).toBe("mine\n");
  }),
];
