import { createHash } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { changesBetween, readSnapshotFile, takeSnapshot } from "../../src/host/snapshot.ts";
import { baselineElsewhere } from "../../src/library/verify/elsewhere.ts";
import { scratch } from "../support/scratch.ts";

function project(files = { "a.txt": "one\n" }, git = true) {
  const folders = scratch({ files, git });
  async function compare(options = { base: "HEAD" }, subfolder = "") {
    const policy = { hidden: [join(folders.dir, "secret")] };
    const workspace = { cwd: join(folders.dir, subfolder), snapshots: join(folders.home, `s${subfolder}`), policy };
    const found = await baselineElsewhere(workspace, options);
    const changesFrom = async (start) =>
      (await changesBetween(workspace, start, await takeSnapshot(workspace))).map(
        ({ kind, path }) => `${kind} ${path}`,
      );
    const before = async (path) => String(await readSnapshotFile(workspace, found.baseline, path));
    return { ...found, before, changesFrom, changes: found.baseline && (await changesFrom(found.baseline)) };
  }
  return { ...folders, compare };
}

test("only real changes show, whatever the names and the index say", async () => {
  const odd = 'é "q"\n.txt';
  const p = project({ "a.txt": "one\n", gone: "x", [odd]: "x", run: "x", "secret/k": "k", ".gitignore": "out\n" });
  p.sh("ln -s a.txt link && git add link && git commit -qm link && echo x > out");
  expect((await p.compare()).changes).toEqual([]);
  p.sh("git update-index --assume-unchanged a.txt && echo two > a.txt && rm gone && ln -sf run link && chmod +x run");
  p.write(odd, "y");
  p.write("new", "");
  const { changes, before } = await p.compare();
  expect(changes).toEqual([
    "modified a.txt",
    "deleted gone",
    "modified link",
    "added new",
    "modified run",
    `modified ${odd}`,
  ]);
  expect([await before("a.txt"), await before("link")]).toEqual(["one\n", "a.txt"]);
});

test("a subfolder with converted line endings", async () => {
  const p = project({ ".gitattributes": "*.txt eol=crlf\n", "pkg/a.txt": "a\r\n", "pkg/b.txt": "b\r\n", top: "" });
  p.sh("echo x > top; printf 'c\\r\\n' > pkg/b.txt");
  const { changes, before } = await p.compare({ base: "HEAD" }, "pkg");
  expect(changes).toEqual(["modified b.txt"]);
  expect(await before("b.txt")).toBe("b\r\n");
});

test("huge files and LFS files are compared by content", async () => {
  const id = createHash("sha256").update("picture").digest("hex");
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${id}\nsize 7\n`;
  const p = project({ big: Buffer.alloc(9e6), big2: Buffer.alloc(9e6), lfs1: pointer, lfs2: pointer });
  p.sh("echo >> big2; printf other > lfs1; printf picture > lfs2");
  expect((await p.compare()).changes).toEqual(["modified big2", "modified lfs1"]);
});

test("a submodule is compared file by file", async () => {
  const p = project({ "pkg/a": "" });
  p.sh("git init -q pkg/sub && (cd pkg/sub && echo 1 > x && echo 1 > y && git add . && git commit -qm x)");
  p.sh("git add pkg/sub 2>/dev/null && git commit -qm sub && cd pkg/sub && echo 2 > x && git commit -qam y");
  expect((await p.compare()).changes).toEqual(["modified pkg/sub/x"]);
  expect((await p.compare({ base: "HEAD" }, "pkg")).changes).toEqual(["modified sub/x"]);
  p.sh("rm -rf pkg/sub");
  expect((await p.compare()).changes).toEqual(["deleted pkg/sub"]);
});

test("committed work is found from the transcript's commit or its start time", async () => {
  const p = project();
  const commit = p.sh("git rev-parse HEAD").trim();
  const startedAt = Date.now() + 60_000;
  p.sh(`echo two > a.txt && GIT_COMMITTER_DATE='${Math.floor(startedAt / 1000)} +0000' git commit -qam two`);
  const from = (facts) => p.compare({ transcript: { calls: [], ...facts } });
  const found = { startCommit: commit, changes: ["modified a.txt"] };
  expect(await from({ commit })).toMatchObject({ ...found, baselineIsGuess: false });
  expect(await from({ startedAt })).toMatchObject({ ...found, baselineIsGuess: false });
  expect(await from({ startedAt, cwd: join(p.root, "other") })).toMatchObject({ ...found, baselineIsGuess: true });
  const late = { startedAt: startedAt + 60_000, calls: [{ command: "git commit -am two" }] };
  for (const facts of [{}, { commit: "HEAD" }, { commit: "a".repeat(40) }, { startedAt: 1e12 }, late])
    expect(await from(facts)).toMatchObject({ baselineIsGuess: true });
});

test("a branch is compared with where it left the default one, as a guess", async () => {
  const p = project();
  p.sh("git switch -qc work && echo two > a.txt && git commit -qam two");
  expect(await p.compare({})).toMatchObject({ baselineIsGuess: true, changes: ["modified a.txt"] });
  await expect(p.compare({ base: "--all" })).rejects.toMatchObject({ code: "invalid_input" });
});

test("without a repository of its own, nothing is known", async () => {
  const unknown = { baseline: undefined, baselineIsGuess: true };
  expect(await project({ a: "" }, false).compare({})).toMatchObject(unknown);
  expect(await project({ ".gitignore": "out\n", "out/a": "" }).compare({}, "out")).toMatchObject(unknown);
});

test("files outside a sparse checkout are no change, unless a commit changed them", async () => {
  const p = project({ "top/in/a": "", "top/in/gone": "", "top/out/b": "", "top/out/c": "" });
  p.sh("echo x > top/out/c; git commit -qam c; git sparse-checkout set top/in; rm top/in/gone");
  expect((await p.compare()).changes).toEqual(["deleted top/in/gone"]);
  expect((await p.compare({ base: "HEAD^" }, "top")).changes).toEqual(["deleted in/gone", "deleted out/c"]);
});

test("what a sparse checkout leaves out, or a filter rewrites, may not be the agent's doing", async () => {
  const p = project({ "in/a": "", "out/b": "", "in/c.key": "", ".gitattributes": "*.key filter=crypt\n" });
  p.sh("git sparse-checkout set in; echo plain > in/c.key; echo x > in/a");
  const transcript = { calls: [{ kind: "script", input: "git sparse-checkout set in" }] };
  const { laterBaseline, changesFrom, changes } = await p.compare({ base: "HEAD", transcript });
  expect(changes).toContain("deleted out/b");
  expect(await changesFrom(await laterBaseline())).toEqual(["modified in/a"]);
});
