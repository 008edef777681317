import { spawn } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { build } from "rolldown";
import { describe, expect, onTestFinished, test } from "vitest";
import { runInCopy, withCopy } from "../../src/host/copy.ts";
import { launcherName } from "../../src/host/sandbox/index.ts";
import { tempFolder } from "../../src/host/workspace.ts";
import { scratch, until } from "../support/scratch.ts";
import { toolWorld } from "../support/tools.ts";

const { signal } = new AbortController();
const FILES = {
  ".gitignore": "node_modules\n.venv\n",
  "packages/lib/index.js": "module.exports = 'old';\n",
  "node_modules/dep/index.js": "module.exports = 'dep';\n",
};
const fingerprint = (world) => world.sh("find . -type f -exec cksum {} + | sort; find . | sort");
const copiesIn = (world) => readdirSync(join(world.home, "scratch/copies"));

const launchers = [];
for (const name of ["bubblewrap", "landlock"])
  if (await launcherName({ DEPUTE_SANDBOX: name }).catch(() => undefined))
    launchers.push([name, { env: { DEPUTE_SANDBOX: name } }]);

describe.each([...launchers, ["no sandbox", { grants: { sandbox: false } }]])("under %s", (_name, options) => {
  test("packages, links, editable installs and git lead into the copy, and the original stays as it was", async () => {
    const world = toolWorld({ ...options, files: FILES, git: true });
    world.write(".venv/lib/site-packages/lib.pth", `${world.dir}/packages/lib`);
    world.sh('ln -s ../packages/lib node_modules/lib; ln -s "$PWD/packages/lib" node_modules/absolute');
    const before = fingerprint(world);
    const script = `set -e; echo "module.exports = 'new'" > ${world.dir}/packages/lib/index.js
      node -p "['dep', 'lib', 'absolute'].map(require).join()"
      grep -c new "$(cat .venv/lib/site-packages/lib.pth)/index.js"
      git commit -qam second; git log --format=%s; pwd
      touch node_modules/dep/built; rm -r node_modules packages`;
    const ran = await runInCopy(world.workspace, script, 20_000, signal);
    expect(ran).toMatchObject({ exitCode: 0, output: `dep,new,new\n1\nsecond\nbase\n${world.dir}\n` });
    expect(fingerprint(world)).toBe(before);
    expect(copiesIn(world)).toEqual([]);
  });

  test("a command has temporary files of its own, and none of the agent's", async () => {
    const { workspace, write, exists } = toolWorld(options);
    const theirs = tempFolder(workspace);
    write(`${theirs}/old`, "");
    const ran = await runInCopy(workspace, `touch $TMPDIR/new ${theirs}/new; ls $TMPDIR`, 20_000, signal);
    expect(ran.output).toMatch(/^new$/m);
    expect(ran.output).not.toMatch(/^old$/m);
    expect(exists(`${theirs}/new`)).toBe(!workspace.policy.sandbox);
  });

  test("in a package of a worktree, git works and the repository is spared", async () => {
    const folders = scratch({ files: FILES, git: true });
    folders.sh("git worktree add -q ../tree");
    const world = toolWorld({
      ...options,
      folders,
      grants: { ...options.grants, cwd: join(folders.root, "tree/packages/lib") },
    });
    const before = fingerprint(world);
    const script = "echo >> index.js; git status --porcelain; git commit -qam second 2>/dev/null";
    expect((await runInCopy(world.workspace, script, 20_000, signal)).output).toBe(" M packages/lib/index.js\n");
    expect(fingerprint(world)).toBe(before);
  });

  test("a lent copy takes files from outside, and keeps them from command to command", async () => {
    const world = toolWorld(options);
    const { output } = await withCopy(world.workspace, signal, async (copy) => {
      world.write(join(copy.workspace.cwd, "a"), "restored");
      await copy.run("mkdir locked; mv a locked; chmod 500 locked", 20_000);
      return copy.run("cat locked/a", 20_000);
    });
    expect([output, readdirSync(world.dir), copiesIn(world)]).toEqual(["restored", [], []]);
  });
});

test("kill -9 leaves no copy behind", async () => {
  const world = toolWorld({ files: FILES, grants: { sandbox: false } });
  const entry = world.write(
    "../hold.js",
    `import { withCopy } from ${JSON.stringify(join(import.meta.dirname, "../../src/host/copy.ts"))};
     await withCopy(${JSON.stringify(world.workspace)}, new AbortController().signal, (copy) => copy.run("touch $HOME/started; sleep 60", 60000));`,
  );
  const dir = join(world.root, "built");
  await build({
    input: entry,
    platform: "node",
    external: [/^@/],
    output: { dir, entryFileNames: "hold.mjs", chunkFileNames: "[hash].mjs" },
  });
  const holder = spawn(process.execPath, [join(dir, "hold.mjs")], { stdio: "inherit" });
  onTestFinished(() => holder.kill());
  await until("the command to start", () => world.exists(join(world.user, "started")));
  expect(copiesIn(world)).toHaveLength(1);
  holder.kill("SIGKILL");
  await until("the copy to go", () => copiesIn(world).length === 0);
});

test("a large copy is removed after its command has returned", async () => {
  const world = toolWorld({ grants: { sandbox: false } });
  world.sh("seq 1001 | xargs touch");
  for (const _ of [1, 2]) expect((await runInCopy(world.workspace, "rm 1", 20_000, signal)).exitCode).toBe(0);
  await until("the copies to go", () => copiesIn(world).length === 0);
});
