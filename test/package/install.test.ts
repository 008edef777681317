import { copyFileSync, readFileSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { call, createWorld, say, shell } from "../support/world.ts";
import { createStranger, handOver, run } from "./stranger.ts";

let stranger: ReturnType<typeof createStranger>;
const at = (...parts) => join(stranger.home, ...parts);

const BINS = { tarball: "app/node_modules/.bin/depute", "git URL": "global/bin/depute" };

beforeAll(async () => {
  stranger = createStranger();
  const { sh, url } = stranger;
  async function installTarball() {
    await sh(`git clone -q ${url} clone`);
    expect(await sh("npm start -s -- --help", "clone")).toMatch(/^.*\n\nUsage: depute run/);
    await sh("npm pack -s && mv depute-*.tgz ../depute.tgz", "clone");
    await sh("mkdir app && cd app && echo {} > package.json && npm install ../depute.tgz");
  }
  const installs = [installTarball(), sh(`npm install -g "./$(npm pack -s git+${url})"`)];
  await Promise.allSettled(installs);
  await Promise.all(installs);
});
afterAll(() => rmSync(stranger.home, { recursive: true, force: true }));

async function worldOf(bin, agents, PATH = stranger.env.PATH) {
  const world = await createWorld({ agents });
  handOver(world.root);
  const options = { cwd: world.dir, env: { ...world.env, PATH, API_SERVER_PORT: "0" } };
  return { ...world, options, depute: async (...args) => JSON.parse(await run(at(bin), [...args, "--json"], options)) };
}

describe.each(Object.entries(BINS))("installed from a %s", (_, bin) => {
  test.each(["as it is", "without bubblewrap"])("works, verifies and detaches, with the PATH %s", async (path) => {
    const script = (language, code) => call("execute_code", { language, code });
    const world = await worldOf(
      bin,
      {
        Python: [script("python", 'write_file(path="py.txt", content="snake")'), say("done")],
        JavaScript: [script("javascript", 'await write_file({ path: "js.txt", content: "bean" })'), say("done")],
        Shell: [shell("echo shell > sh.txt; echo out > ../user/outside.txt"), say("done")],
      },
      path === "as it is" ? undefined : stranger.pathWithoutBubblewrap,
    );
    const verified = { status: "completed", report: { confidence: "PERFECT" } };
    const job = (goal, check, ...flags) => world.depute("run", goal, "--accept", `\`${check}\` passes`, ...flags);

    expect(await job("Use Shell", "grep shell sh.txt")).toMatchObject(verified);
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
  expect(await stranger.sh("npx -y publint@0.3.25 --strict ../depute.tgz", "clone")).toContain("All good");
  await stranger.sh("npx -y @arethetypeswrong/cli@0.18.5 ../depute.tgz --profile esm-only", "clone");
});

test("a strict program compiles against the library with no other types, and runs", async () => {
  copyFileSync(resolve("test/package/consumer.mts"), at("app/consumer.mts"));
  const flags = "--strict --exactOptionalPropertyTypes --skipLibCheck false --module nodenext --target es2023";
  await stranger.sh(`../clone/node_modules/.bin/tsc ${flags} consumer.mts`, "app");
  const { options } = await worldOf();
  expect(await run("node", [at("app/consumer.mjs")], options)).toBe("completed true\n");
});

test("the licences of bundled packages ship with it", () => {
  const read = (folder) => readFileSync(at("app/node_modules/depute", folder, "THIRD-PARTY-LICENSES.txt"), "utf8");
  expect(read("dist")).toMatch(/^js-yaml .+\n\n[^-]*Copyright/m);
  expect(read("dist/web")).toMatch(/^preact .+\n\n[^-]*Copyright/m);
});

test("npm test begins in a clone, and rebuilds only after a change", async () => {
  const builtAt = () => statSync(at("clone/dist/web/index.html")).mtimeMs;
  const first = builtAt();
  expect(await stranger.sh("npm test -- test/cli/init.test.ts", "clone")).toMatch(/passed/);
  expect(builtAt()).toBe(first);
  await stranger.sh("touch web/index.html && node scripts/ready.mjs", "clone");
  expect(builtAt()).toBeGreaterThan(first);
});
