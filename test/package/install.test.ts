import { copyFileSync, existsSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startPostgres } from "../../scripts/postgres.mjs";
import { example, fill, textsOf } from "../docs/example.ts";
import { INSTALLING } from "../docs/examples/installing.ts";
import { blocksIn, spanIn } from "../docs/pages.ts";
import { AGENTS, PROJECT, REPAIRED } from "../docs/reader.ts";
import { call, createWorld, say, shell } from "../support/world.ts";
import { createStranger, handOver, run, withoutBubblewrap } from "./stranger.ts";

let stranger: ReturnType<typeof createStranger>;
let firstLook: string;
const at = (...parts) => join(stranger.home, ...parts);
const linesOf = (one, values = {}) => fill(textsOf(one)[0], values);
const installLine = (phrase, values = {}) => fill(spanIn("docs/install.md", phrase), values);

const BINS = { "clone's tarball": "global/bin/depute", "git URL": ".local/bin/depute" };

beforeAll(async () => {
  stranger = createStranger();
  const { sh, url } = stranger;
  async function installFromClone() {
    await sh(`git clone -q ${url} clone && mkdir app && echo {} > app/package.json`);
    // The whole of `npm test` has a run of its own.
    firstLook = await sh(linesOf(INSTALLING.firstLook, { "npm test": "npm test -- test/cli/init.test.ts" }), "clone");
  }
  const installs = [installFromClone(), sh(`${installLine("npm pack -s git+", { URL: url })} --prefix ~/.local`)];
  await Promise.allSettled(installs);
  await Promise.all(installs);
  await sh(installLine("npm install PATH", { PATH: "../clone" }), "app");
});
afterAll(() => rmSync(stranger.home, { recursive: true, force: true }));

async function worldOf(bin = "", agents = undefined, prefix = []) {
  const world = await createWorld({ agents, files: PROJECT });
  handOver(world.root);
  const PATH = [dirname(at(bin)), stranger.env.PATH].join(delimiter);
  const options = { cwd: world.dir, env: { ...world.env, PATH, API_SERVER_PORT: "0" } };
  const start = (...words) => run("env", [...prefix, ...words], options);
  return { ...world, start, depute: async (...args) => JSON.parse(await start("depute", ...args, "--json")) };
}

test("the README's first lines play the tour and run tests", () => {
  expect(firstLook).toMatch(/PERFECT.*Tests +\d+ passed/s);
});

describe.each(Object.entries(BINS))("installed from a %s", (_, bin) => {
  test.each(["bubblewrap", "landlock"])("works, verifies and detaches under %s", async (launcher) => {
    const script = (language, code) => call("execute_code", { language, code });
    const world = await worldOf(
      bin,
      {
        Python: [script("python", 'write_file(path="py.txt", content="snake")'), say("done")],
        JavaScript: [script("javascript", 'await write_file({ path: "js.txt", content: "bean" })'), say("done")],
        Shell: [shell("id -u > sh.txt; echo out > ../user/outside.txt"), say("done")],
        ...AGENTS,
      },
      launcher === "bubblewrap" ? [] : withoutBubblewrap(),
    );
    const verified = { status: "completed", report: { confidence: "PERFECT" } };
    const job = (goal, check, ...flags) => world.depute("run", goal, "--accept", `\`${check}\` passes`, ...flags);

    const { findings } = await world.depute("doctor");
    expect(findings.find(({ check }) => check === "sandbox").message).toMatch(new RegExp(`under ${launcher}`, "i"));
    const mainJob = linesOf(example("README.md", "depute run"));
    expect(await world.start("bash", "-c", mainJob)).toContain("CONFIDENCE: PERFECT");
    expect(world.read("add.js")).toBe(REPAIRED);
    expect(await job("Use Shell", "grep -vx 0 sh.txt")).toMatchObject(verified);
    expect(world.exists("../user/outside.txt")).toBe(false);
    expect(await job("Use Python", "grep snake py.txt")).toMatchObject(verified);
    const { task_id } = await job("Use JavaScript", "grep bean js.txt", "--detach");
    expect(await world.depute("wait", task_id)).toMatchObject(verified);
  });

  test("serves the dashboard", async () => {
    const { depute } = await worldOf(bin);
    const { url } = await depute("ui");
    onTestFinished(() => depute("gateway", "stop"));
    const assets = (await (await fetch(url)).text()).match(/assets\/[\w.-]+/g);
    expect(assets).toContainEqual(expect.stringMatching(/\.js$/));
    for (const asset of assets) expect((await fetch(`${url}/${asset}`)).status).toBe(200);
  });

  test("init points editors at the schema that ships", async () => {
    const { depute, read } = await worldOf(bin);
    const [, url] = /\$schema=(.+)/.exec(read((await depute("init", "-p", "new")).path));
    expect(JSON.parse(readFileSync(new URL(url), "utf8"))).toEqual(await depute("config", "schema"));
  });
});

test("publint and attw find nothing", async () => {
  expect(await stranger.sh("npx -y publint@0.3.25 --strict depute-*.tgz", "clone")).toContain("All good");
  await stranger.sh("npx -y @arethetypeswrong/cli@0.18.5 depute-*.tgz --profile esm-only", "clone");
});

test("a strict program compiles against the library with no other types, and runs", async () => {
  copyFileSync(resolve("test/package/consumer.mts"), at("app/consumer.mts"));
  const flags = "--strict --exactOptionalPropertyTypes --skipLibCheck false --module nodenext --target es2023";
  await stranger.sh(`../clone/node_modules/.bin/tsc ${flags} consumer.mts`, "app");
  const { start } = await worldOf();
  expect(await start("node", at("app/consumer.mjs"))).toBe("completed true\n");
});

test("the licences of bundled packages ship with it", () => {
  const read = (folder) => readFileSync(at("app/node_modules/depute", folder, "THIRD-PARTY-LICENSES.txt"), "utf8");
  expect(read("dist")).toMatch(/^js-yaml .+\n\n[^-]*Copyright/m);
  expect(read("dist/web")).toMatch(/^preact .+\n\n[^-]*Copyright/m);
});

test("the docs' TypeScript compiles against the library", async () => {
  const myAgent = "declare const myAgent: { ask(text: string, options: object): Promise<string> };";
  const files = blocksIn("ts").map(({ text }, i) => {
    writeFileSync(at(`app/snippet-${i}.mts`), `${text}\n${myAgent}`);
    return `snippet-${i}.mts`;
  });
  expect(files).not.toEqual([]);
  await stranger.sh(`../clone/node_modules/.bin/tsc --strict --noEmit --module nodenext ${files.join(" ")}`, "app");
});

test("the skill is where the docs copy it from", async () => {
  await stranger.sh(linesOf(INSTALLING.skill));
  expect(readFileSync(at(".claude/skills/depute-dispatch/SKILL.md"), "utf8")).toContain("hermes_submit");
});

test("PostgreSQL's packages are found beside a global install", async () => {
  const server = await startPostgres();
  onTestFinished(server.close);
  const { depute, write, read, home, exists } = await worldOf(BINS["clone's tarball"]);
  write(
    `${home}/config.yaml`,
    JSON.stringify({ ...JSON.parse(read(`${home}/config.yaml`)), store: { url: server.url } }),
  );
  await expect(depute("run", "Work")).rejects.toThrow(/npm install.*pg-boss/);
  await stranger.sh(linesOf(INSTALLING.postgres));
  expect(await depute("run", "Work")).toMatchObject({ status: "completed" });
  expect(exists(`${home}/journal.db`)).toBe(false);
});

test("a short round of chaos runs in a clone", async () => {
  expect(await stranger.sh(linesOf(INSTALLING.chaos, { "--kills 40": "--kills 2" }), "clone")).toMatch(/kills/);
});

test("a browser test and a screenshot run in a clone", async () => {
  const fewer = { "test:browser": "test:browser -- -t 'needs no key'", "mjs shots": "mjs shots sign-in-wide-light" };
  expect(await stranger.sh(linesOf(INSTALLING.page, fewer), "clone")).toMatch(/Tests +1 passed/);
  expect(existsSync(at("clone/shots/sign-in-wide-light.png"))).toBe(true);
});

test("a clone rebuilds only after a change", async () => {
  const builtAt = () => statSync(at("clone/dist/web/index.html")).mtimeMs;
  const first = builtAt();
  expect(await stranger.sh("npm start -s -- --help", "clone")).toMatch(/^.*\n\nUsage: depute run/);
  expect(builtAt()).toBe(first);
  await stranger.sh("touch web/index.html && node scripts/ready.mjs", "clone");
  expect(builtAt()).toBeGreaterThan(first);
});

test("it can be uninstalled, and a clone linked in its place", async () => {
  await stranger.sh(installLine("npm uninstall"));
  expect(existsSync(at("global/bin/depute"))).toBe(false);
  await stranger.sh(installLine("npm link"), "clone");
  expect(realpathSync(at("global/bin/depute"))).toBe(at("clone/dist/cli.js"));
});
