import { appendFileSync, mkdirSync, readdirSync, symlinkSync, utimesSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { LEASE_MS } from "../../src/doors/vault/claims.ts";
import { initVault } from "../../src/doors/vault/files.ts";
import { addBrief, startVault } from "../../src/doors/vault/index.ts";
import { runVault } from "../../src/doors/vault/run.ts";
import { vaultStatus } from "../../src/doors/vault/scan.ts";
import { isBeingWritten } from "../../src/host/open-files.ts";
import { scratch } from "../support/scratch.ts";
import { call, createWorld, say, until } from "../support/world.ts";

vi.mock("../../src/host/open-files.ts", { spy: true });

/** A vault that is worked in this process. `vaultConfig(world)` gives the `vault` section. */
async function openVault({ vaultConfig = () => ({}), reply = say("done") } = {}) {
  const world = await createWorld({ agents: { "": [reply] }, config: { toolsets: ["file"] } });
  const dir = `${world.root}/vault`;
  await initVault(dir);
  const depute = await world.open({ config: { vault: { path: dir, ...vaultConfig(world) } } });
  const logs = [];
  const door = { depute, closing: new AbortController().signal, log: (_, message) => logs.push(message) };
  return {
    ...{ world, dir, door, logs },
    put: (name, text) => utimesSync(world.write(`${dir}/tasks/${name}.md`, text), 1, 1),
    run: () => runVault({ ...door, dir }),
    report: (name) => world.read(`${dir}/reports/${name}-report.md`),
    states: async () => Object.fromEntries((await vaultStatus(dir)).map(({ name, state }) => [name, state])),
  };
}

test("init makes a vault, and a second one keeps what is in it", async () => {
  const { cli, root, write, read } = await createWorld({ git: false });
  const dir = `${root}/new/vault`;
  await expect(vaultStatus(dir)).rejects.toThrow("depute vault init");
  expect((await cli(["vault", "init", dir, "--json"])).json).toEqual({ path: dir });
  expect(readdirSync(dir).sort()).toEqual(["claims", "reports", "tasks"]);
  const { json } = await cli(["vault", "add", dir, write("plan.txt", "\ufeffWork"), "--json"]);
  await initVault(dir);
  expect([json.name, read(json.path)]).toEqual(["plan", "Work\n"]);
});

test("add names a brief by its title, replaces none, and stays in tasks/", async () => {
  const { dir, read } = scratch();
  const paths = await Promise.all([1, 2].map(() => addBrief(dir, { text: "# Task: Fix ../the Été bug!" })));
  expect(paths.map((path) => path.replace(/.*\/\d{4}-\d\d-\d\d-/, "")).sort()).toEqual([
    "fix-the-été-bug-2.md",
    "fix-the-été-bug.md",
  ]);
  const named = await addBrief(dir, { text: "First", name: "one.md" });
  await expect(addBrief(dir, { text: "Second", name: "one" })).rejects.toThrow("exists already");
  for (const name of ["../out", "a/b", ".hidden", "", "x.sync-conflict-1"]) {
    await expect(addBrief(dir, { text: "Work", name })).rejects.toThrow("cannot name a brief");
  }
  await expect(addBrief(dir, { text: " " })).rejects.toThrow("empty");
  expect([read(named), readdirSync(`${dir}/tasks`).length]).toEqual(["First\n", 3]);
});

test("another machine's claim holds until its lease runs out", async () => {
  const { world, dir, put, run, states } = await openVault();
  put("a", "Work");
  const claim = (age) => {
    const held = { owner: "elsewhere", journal: "elsewhere:/home", key: "k", renewed: Date.now() - age };
    world.write(`${dir}/claims/a.1.json`, JSON.stringify(held));
  };
  claim(LEASE_MS / 2);
  expect([await run(), await states()]).toEqual([[], { a: "running" }]);
  claim(LEASE_MS + 1);
  expect(await states()).toEqual({ a: "orphaned" });
  await run();
  expect([await states(), world.turns.length]).toEqual([{ a: "passed" }, 1]);
});

test("vault.repos admits any folder under its own, and nothing else", async () => {
  const { world, put, run, report, states } = await openVault({
    vaultConfig: ({ root }) => ({ repos: [`${root}/ok`] }),
  });
  const { root } = world;
  for (const folder of ["ok/plain", "ok-not"]) mkdirSync(`${root}/${folder}`, { recursive: true });
  symlinkSync(world.dir, `${root}/ok/link`);
  const outside = { repo: world.dir, prefix: `${root}/ok-not`, link: `${root}/ok/link`, dots: `${root}/ok/../project` };
  for (const [name, repo] of Object.entries({ ...outside, plain: `${root}/ok/plain` }))
    put(name, `Work\n\n**Repo:** ${repo}`);
  await run();
  for (const name of Object.keys(outside)) expect(report(name)).toContain("is outside vault.repos");
  expect([(await states()).plain, world.turns.length]).toEqual(["passed", 1]);
});

test("no link takes a brief, its work or its report out of the vault", async () => {
  const { world, dir, put, run, report, states } = await openVault();
  const outside = `${world.root}/outside`;
  const file = world.write(`${outside}/note.md`, "A private note");
  mkdirSync(`${dir}/work`);
  symlinkSync(file, `${dir}/tasks/linked.md`);
  world.sh(`touch -h -t 200101010000 ${dir}/tasks/linked.md`);
  for (const link of ["work/folder", "reports/away"]) symlinkSync(outside, `${dir}/${link}`);
  symlinkSync(file, `${dir}/reports/taken-report.md`);
  put("folder", "Work");
  put("away", "Work\n\n**Report:** reports/away/out.md");
  put("taken", "Work");
  put("plain", `Work\n\n**Repo:** ${outside}`);
  await run();
  expect(await states()).toEqual({
    linked: "failed",
    folder: "failed",
    away: "failed",
    plain: "failed",
    taken: "passed",
  });
  expect(report("linked")).not.toContain("private");
  expect([readdirSync(outside), world.read(file)]).toEqual([["note.md"], "A private note"]);
});

test("a brief that runs again cannot read its hidden checks in its last report", async () => {
  const read = call("read_file", { path: "../../reports/a-report.md" });
  const { world, put, run, report } = await openVault({ reply: ({ step }) => (step === 0 ? read : say("done")) });
  for (const goal of ["Work", "Work harder"]) {
    put("a", `${goal}\n\n## Hidden checks\n- \`unseen.txt\` does not exist\n`);
    await run();
  }
  expect(report("a")).toContain("unseen.txt");
  expect(world.turns.at(-1).results.at(-1).error).toContain("hides");
});

test("a server works vault.path as briefs arrive, and says when it cannot", async () => {
  const { world, dir, door, logs, states } = await openVault();
  const stop = startVault(door);
  onTestFinished(stop);
  await addBrief(dir, { text: "Work", name: "a" });
  await until("the report", async () => (await states()).a === "passed");
  await stop();

  const depute = await world.open({ config: { vault: { path: world.write("a-file", "") } } });
  await startVault({ ...door, depute })();
  expect(logs.at(-1)).toContain("is not being watched");
});

test("a brief that is finished and closed just after the scan is run whole", async () => {
  const { world, dir, run } = await openVault();
  utimesSync(world.write(`${dir}/tasks/slow.md`, "The first half"), 1, Date.now() / 1000 - 5);
  vi.mocked(isBeingWritten).mockImplementationOnce((path) => {
    appendFileSync(path, " and the second");
    utimesSync(path, 1, 1);
    return false;
  });
  await run();
  expect(world.turns.map(({ told }) => /first half.*/.exec(told)[0])).toEqual(["first half and the second"]);
});

test("a task that passed is reported, though crashes kept its id out of the claim", async () => {
  const { world, dir, states, run, put } = await openVault();
  put("a", "Work");
  await run();
  const claim = JSON.parse(world.read(`${dir}/claims/a.1.json`));
  world.write(
    `${dir}/claims/a.3.json`,
    JSON.stringify({ ...claim, owner: "gone", renewed: 1, taskId: undefined, crashes: 5 }),
  );
  await run();
  expect(await states()).toEqual({ a: "passed" });
  expect(world.turns).toHaveLength(1);
});

test("an edited brief runs again and keeps its old report, but a resaved one does not", async () => {
  const { world, dir, run, put } = await openVault();
  for (const text of ["Work\n", "\ufeffWork\r\n", "Other work\n"]) {
    put("a", text);
    await run();
  }
  expect(world.turns).toHaveLength(2);
  expect(readdirSync(`${dir}/reports`).sort()).toEqual(["a-report-2.md", "a-report.md"]);
});

test("a worker writes in its own folder and nowhere else in the vault", async () => {
  const paths = ["out.md", "../../reports/x.md", "../../claims/a.9.json", "../../tasks/b.md"];
  const reply = ({ step }) => (paths[step] ? call("write_file", { path: paths[step], content: "x" }) : say("done"));
  const { world, dir, run, put } = await openVault({ reply });
  put("a", "Work");
  await run();
  expect(paths.filter((path) => world.exists(`${dir}/work/a/${path}`))).toEqual(["out.md"]);
});

test("briefs on one branch all run, and the checkout is never switched", async () => {
  const { world, states, run, put } = await openVault();
  const text = `---\nafter: []\n---\n# Task: Work\n\n**Repo:** ${world.dir}\n**Branch:** topic\n`;
  for (const name of ["a", "b"]) put(name, text);
  put("c", "---\nafter:\n  - a\n  - b.md\n---\nWork");
  put("d", "---\nafter: [a, nobody]\n---\nWork");
  await run();
  expect(await states()).toEqual({ a: "passed", b: "passed", c: "passed", d: "failed" });
  expect(world.sh("git branch --show-current")).toBe("main\n");
});
