import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { askGit } from "../../src/host/git.ts";
import { scratch } from "../support/scratch.ts";
import { createWorld, say, shell } from "../support/world.ts";

const SETTINGS = {
  "branch.main.mergeOptions": "--squash",
  "color.ui": "always",
  "core.autocrlf": "true",
  "core.ignoreStat": "true",
  "core.safecrlf": "true",
  "core.splitIndex": "true",
  "diff.external": "false",
  "diff.noprefix": "true",
  "i18n.commitEncoding": "ISO-8859-1",
  "merge.ff": "false",
  "merge.ours.driver": "true",
  "status.showUntrackedFiles": "no",
};

test("the user's settings and odd file names spoil none of a save, a diff, a merge or clean", async () => {
  const files = { "a.txt": "one\n", ".gitattributes": "a.txt merge=ours\n" };
  const edit = `echo two >>a.txt; for name in ':(glob)*' -n HEAD 'é "q"' $'a\\nb'; do echo new >"./$name"; done`;
  const world = await createWorld({ agents: { "": [shell(edit), say("done")] }, files });
  world.sh(Object.entries(SETTINGS).reduce((line, pair) => `${line} && git config ${pair.join(" ")}`, "true"));
  const depute = await world.open();
  const task = await depute.submit({ goal: "Café", worktree: true });
  const files_changed = ["-n", ":(glob)*", "HEAD", "a\nb", "a.txt", 'é "q"'];
  expect(await task.result()).toMatchObject({ error: null, files_changed });
  expect(await task.diff()).toContain("+++ b/a.txt\n@@ -1 +1,2 @@\n one\n+two\n");
  // Only the driver keeps this from being a conflict.
  world.sh("echo ours >>a.txt && git -c core.safecrlf=false -c core.ignoreStat=false commit -qam ours");
  expect(await task.merge()).toMatchObject({ status: "merged" });
  expect(world.sh("git ls-tree -z --name-only main").split("\0").slice(0, -1)).toEqual(
    [...files_changed, ".gitattributes"].sort(),
  );
  expect(world.sh("git log -1 --encoding=UTF-8 --format=%s HEAD^2")).toBe("Café\n");
  expect(await depute.clean()).toMatchObject({ removed: [{ saved_to: null }] });
});

test("a sparse checkout keeps the files outside it, and clean keeps an edit that git was told to overlook", async () => {
  const edit = "echo two >>in/a; git update-index --skip-worktree in/local; echo mine >in/local";
  const files = { "in/a": "one\n", "in/local": "", "out/b": "b\n" };
  const world = await createWorld({ agents: { "": [shell(edit), say("done")] }, files });
  world.sh("git sparse-checkout set in");
  const depute = await world.open();
  const task = await depute.submit({ goal: "Edit", worktree: true });
  expect(await task.result()).toMatchObject({ error: null });
  expect(await task.merge()).toMatchObject({ status: "merged" });
  expect(world.sh("git show main:in/a main:out/b")).toBe("one\ntwo\nb\n");
  const [{ saved_to }] = (await depute.clean()).removed;
  expect(world.read(join(saved_to ?? world.dir, "in/local"))).toBe("mine\n");
});

test("a shallow submodule is no unsaved work, and a new file in it is, whatever its status would show", async () => {
  const world = await createWorld({ agents: { "": [say("done")] } });
  const allowed = "git -c protocol.file.allow=always";
  world.sh(`git init -q ../lib && git -C ../lib commit -q --allow-empty -m pinned
    ${allowed} submodule -q add file://${world.root}/lib lib && git commit -qm lib
    git -C ../lib commit -q --allow-empty -m later`);
  const depute = await world.open();
  const { path } = (await (await depute.submit({ goal: "Look", worktree: true })).result()).worktree;
  world.sh(`cd ${path} && ${allowed} submodule -q update --depth 1
    git -C lib config status.showUntrackedFiles no && echo work >lib/new.txt`);
  expect(await depute.clean()).toMatchObject({ kept: [{ reason: "dirty" }] });
  world.sh(`rm ${path}/lib/new.txt`);
  expect(await depute.clean()).toMatchObject({ kept: [] });
});

test("the variables that a hook is given are dropped, and the one that names the user's config is not", async () => {
  const { dir, write } = scratch({ git: true });
  vi.stubEnv("GIT_DIR", "/nowhere");
  vi.stubEnv("GIT_CONFIG_GLOBAL", write("../config", "[a]\nb = c\n"));
  const answers = [
    await askGit(["rev-parse", "--git-dir"], { cwd: dir }),
    await askGit(["config", "a.b"], { cwd: dir }),
  ];
  vi.unstubAllEnvs();
  expect(answers).toEqual([".git", "c"]);
});

test("with no sandbox, what a worktree's command does to the main checkout is reported, committed or not", async () => {
  const stray = "echo x >a; git commit -qam a; rm b; git rm -q c; rm -r d; touch new";
  const world = await createWorld({
    agents: { "": [() => shell(`cd ${world.dir}; ${stray}`), say("done")] },
    files: { a: "", b: "", c: "", "d/e": "", same: "" },
  });
  expect(await world.run("Edit", { worktree: true, sandbox: false })).toMatchObject({
    status: "completed",
    error: expect.stringContaining("ran with no sandbox: a, b, c, d/e, new."),
  });
});

test("a partial, sparse clone is verified without what it never fetched, and names a commit that it lacks", async () => {
  const world = await createWorld({ files: { "in/a": "0\n", "out/b": "b\n" } });
  world.sh(`echo 1 >in/a; git commit -qam one; git config uploadpack.allowFilter true
    git clone -q --filter=blob:none --sparse file://$PWD ../part; cd ../part; git sparse-checkout set in; echo 2 >in/a`);
  const depute = await world.open();
  const verify = (base) => depute.verify({ cwd: `${world.root}/part`, base, acceptance: ["Do not modify `in/a`"] });
  expect((await verify("HEAD")).claims).toMatchObject([{ verdict: "FAIL", evidence: "in/a was modified" }]);
  await expect(verify("HEAD^")).rejects.toThrow("partial clone lacks");
});

test("a repository that git refuses to read is not taken for none", async () => {
  const world = await createWorld();
  // Only root can give it to someone else.
  world.sh(process.getuid() === 0 ? "chown -R 1234 .git" : "git config core.repositoryFormatVersion 99");
  const { claims } = await (await world.open()).verify({ cwd: world.dir, acceptance: ["Do not commit"] });
  expect(claims).toMatchObject([{ verdict: "UNSURE", evidence: expect.stringContaining("git will not read") }]);
});

test.runIf(process.platform === "linux")("what is put back in a repository reaches onNotice", async () => {
  const world = await createWorld({ agents: { "": [shell("echo . >.git/commondir"), say("done")] } });
  const onNotice = vi.fn();
  await (await (await world.open({ onNotice })).submit({ goal: "Edit" })).result();
  expect(onNotice).toHaveBeenCalledWith(expect.stringContaining(".git/commondir changed"));
});
