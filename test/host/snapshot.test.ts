import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git } from "../../src/host/git.ts";
import {
  changesBetween,
  diffBetween,
  lineCountsBetween,
  readSnapshotFile,
  takeSnapshot,
} from "../../src/host/snapshot.ts";
import { scratch } from "../support/scratch.ts";

function project(options, folder = "") {
  const s = scratch(options);
  const cwd = join(s.dir, folder);
  const workspace = { cwd, snapshots: join(s.home, "snapshots"), policy: { hidden: [join(cwd, "secret")] } };
  async function changesOf(line) {
    const from = await takeSnapshot(workspace);
    s.sh(line);
    const changes = await changesBetween(workspace, from, await takeSnapshot(workspace));
    return changes.map(({ kind, path }) => `${kind} ${path}`);
  }
  return { ...s, workspace, changesOf };
}

test.each([true, false])("finds changes, and skips what is ignored, generated or hidden (git: %s)", async (git) => {
  const p = project({ git, files: { a: "1", b: "1", c: "1", ".gitignore": "*.log\n" } });
  p.write("c", "uncommitted");
  const changes = await p.changesOf(`echo 2 > a; rm b; touch new x.log; mkfifo pipe
    mkdir -p node_modules secret py/lib; touch node_modules/m secret/key py/pyvenv.cfg py/lib/m.py`);
  expect(changes).toEqual(["modified a", "deleted b", "added new"]);
});

test("an empty folder has a snapshot", async () => {
  expect(await project().changesOf("touch a")).toEqual(["added a"]);
});

test("neither ignore rules nor old timestamps hide a change", async () => {
  const p = project({ files: { a: "1", b: "1" } });
  p.sh("touch -t 202001010000 b");
  const changes = await p.changesOf("echo '*' > .gitignore; echo 2 > a; printf 2 > b; touch -t 202001010000 b");
  expect(changes).toEqual(["modified a", "modified b"]);
});

test("a subfolder obeys its repository's rules, and leaves .git alone", async () => {
  const p = project({ git: true, files: { "sub/kept.log": "1", top: "1" } }, "sub");
  p.write(".gitignore", "*.log\n");
  const state = () => p.sh("find .git -type f -exec cksum {} +");
  const before = state();
  expect(await p.changesOf("echo 2 | tee top sub/kept.log sub/new.log")).toEqual(["modified kept.log"]);
  expect(state()).toBe(before);
});

test("a folder that its repository ignores is still watched", async () => {
  const p = project({ git: true, files: { ".gitignore": "tmp/\n", "tmp/a": "1" } }, "tmp");
  expect(await p.changesOf("echo 2 > tmp/a")).toEqual(["modified a"]);
});

test("looks into nested repositories and submodules", async () => {
  const p = project({ git: true });
  p.sh(`for r in nested module; do git init -q $r; touch $r/a; git -C $r add a; git -C $r commit -qm a; done
    git add module 2>&1; mkdir empty; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),empty`);
  const changes = await p.changesOf("echo 2 | tee nested/a module/a module/b empty/c");
  expect(changes).toEqual(["added empty/c", "modified module/a", "added module/b", "modified nested/a"]);
});

test("copes with odd names, huge and unreadable files, and a folder turned into a link", async () => {
  const p = project({ files: { "d/key": "1", "secret/key": "s", f: "1", big: Buffer.alloc(9e6) } });
  const changes = await p.changesOf(`touch -- $'a\\n"é' -x ':*' locked; chmod 0 locked; echo >> big
    rm -r d f; ln -s secret d; mkdir f; touch f/g`);
  expect(changes.sort()).toEqual([
    ...["added -x", "added :*", 'added a\n"é', "added d", "added f/g", "added locked"],
    ...["deleted d/key", "deleted f", "modified big"],
  ]);
  expect(await readSnapshotFile(p.workspace, await takeSnapshot(p.workspace), "big")).toBeUndefined();
  expect(await p.changesOf("echo small > big")).toEqual(["modified big"]);
});

test("gives diffs, line counts and exact originals, whatever the attributes say", async () => {
  const { workspace, write } = project({ files: { a: "1\r\n", ".gitattributes": "* text -diff\n" } });
  const from = await takeSnapshot(workspace);
  write("a", "2\n3\n");
  write("b", "line\n".repeat(1000));
  const to = await takeSnapshot(workspace);
  expect(await diffBetween(workspace, from, to, ["a"])).toMatch(/-1\r\n\+2\n\+3\n$/);
  expect(await diffBetween(workspace, from, to, undefined, 500)).toMatch(/\+line\n\[diff cut at 500 bytes\]\n$/);
  expect((await lineCountsBetween(workspace, from, to))[0]).toEqual({ path: "a", added: 2, deleted: 1 });
  expect(String(await readSnapshotFile(workspace, from, "a"))).toBe("1\r\n");
  expect(await readSnapshotFile(workspace, from, "b")).toBeUndefined();
});

test("a diff of chosen files takes any number of them, with any names", async () => {
  const { workspace, write } = project({ files: { gone: "1\n" } });
  const from = await takeSnapshot(workspace);
  rmSync(join(workspace.cwd, "gone"));
  write("theirs", "1\n");
  writeFileSync(Buffer.from(`${workspace.cwd}/caf\xe9`, "latin1"), "1\n");
  const to = await takeSnapshot(workspace);
  const many = Array.from({ length: 30_000 }, (_, i) => `${"long/".repeat(20)}${i}`);
  const diff = await diffBetween(workspace, from, to, [...many, "gone", "caf\uFFFD"]);
  expect(diff.match(/(?<=^diff --git )\S+/gm)).toEqual(["a/caf\uFFFD", "a/gone"]);
});

test("shares a snapshot only with calls made before it began", async () => {
  const { workspace, write } = project();
  const first = takeSnapshot(workspace);
  expect(takeSnapshot(workspace)).toBe(first);
  await new Promise(setImmediate);
  write("a", "1");
  const second = takeSnapshot(workspace);
  expect(second).not.toBe(first);
  expect(String(await readSnapshotFile(workspace, await second, "a"))).toBe("1");
});

test("recovers from a damaged index and leftover locks", async () => {
  const p = project({ files: { a: "1" } });
  const folder = p.workspace.snapshots;
  expect(await p.changesOf(`echo x | tee ${folder}/index ${folder}/index.lock a`)).toEqual(["modified a"]);
});

test("git runs none of a repository's programs", async () => {
  const p = project({ git: true, files: { a: "1", ".gitattributes": "a filter=x=y diff=z\n" } });
  const program = p.write(".git/hooks/pre-commit", `#!/bin/sh\ntouch ${p.root}/ran\n`);
  const keys = "core.fsmonitor filter.x=y.clean diff.z.textconv diff.external";
  p.sh(`for key in ${keys}; do git config $key ${program}; done; git config filter.x=y.required true; echo 2 > a`);
  const options = { cwd: p.dir, env: { HOME: p.user } };
  expect(String(await git(["diff"], options))).toContain("+2");
  await git(["commit", "-am", "change"], options);
  await takeSnapshot(p.workspace);
  expect(p.exists("../ran")).toBe(false);
});
