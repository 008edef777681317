import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { runSandboxed } from "../../src/host/command.ts";
import { denial } from "../../src/host/policy.ts";
import { tryFence } from "../../src/host/sandbox/fence.ts";
import { canOverlay, requireSandbox } from "../../src/host/sandbox/index.ts";
import { terminal } from "../../src/tools/terminal.ts";
import { launchers, uniqueSleep } from "../support/launchers.ts";
import { scratch, until } from "../support/scratch.ts";
import { toolWorld } from "../support/tools.ts";

const seals = Boolean(await tryFence(["seal", "open=/"]));

describe.each(launchers)("%s", (name) => {
  function sandboxed(options = {}) {
    const world = toolWorld({ ...options, env: { DEPUTE_SANDBOX: name } });
    return { ...world, run: (command) => world.call(terminal, { command }) };
  }

  test("installs a package, runs tests and commits", async () => {
    const { run, sh, write, root } = sandboxed({
      git: true,
      files: { "package.json": '{"scripts":{"test":"node -p \\"require(\'dep\')\\""}}', ".gitignore": "node_modules" },
    });
    write(`${root}/package/package.json`, '{"name":"dep","version":"1.0.0"}');
    write(`${root}/package/index.js`, "module.exports = 'from dep'");
    sh("tar -C .. -czf ../dep.tgz package");
    const result = await run("npm i --offline --no-audit ../dep.tgz && npm test && git add -A && git commit -qm dep");
    expect(result).toMatchObject({ exit_code: 0, error: null, output: expect.stringContaining("from dep") });
    expect(sh("git log -1 --format=%s")).toBe("dep\n");
  }, 60_000);

  test.each(["sub", "../tree"])("commits from %s, and leaves the main checkout alone", async (path) => {
    const folders = scratch({ git: true, files: { "sub/a": "" } });
    folders.sh("git worktree add -q ../tree");
    const { run } = sandboxed({ folders, grants: { cwd: join(folders.dir, path) } });
    expect((await run("echo x > b && git add b && git commit -qm inner")).exit_code).toBe(0);
    await run(`touch ${folders.dir}/stray`);
    expect(folders.sh(`git -C ${path} log -1 --format=%s`)).toBe("inner\n");
    expect(folders.exists("stray")).toBe(false);
  });

  test("writes only where granted, and names the grant", async () => {
    const folders = scratch();
    folders.sh("mkdir ../extra");
    const { run, exists, user } = sandboxed({ folders, grants: { writable: ["../extra"] } });
    const { error } = await run("touch ../extra/a $TMPDIR/b && touch ../user/outside");
    expect(error).toContain(`create ${user}/outside and grant it with --writable ${user}/outside `);
    expect([exists("../extra/a"), exists("../user/outside")]).toEqual([true, false]);
  });

  test("hides depute's home, the user's keys and a brief", async () => {
    const folders = scratch({
      files: { "../home/.env": "private", "../user/.ssh/id": "private", "brief.md": "private", a: "open" },
    });
    const { run } = sandboxed({ folders, grants: { hidden: ["brief.md"] } });
    const { output, error } = await run("cat a ../home/.env ~/.ssh/id brief.md");
    expect(output).toMatch(/^open/);
    expect(output).not.toContain("private");
    expect(error).toContain("--no-sandbox");
  });

  test("keeps another process's environment closed", async () => {
    const other = spawn("sleep", ["30"], { env: { DUMMY: "private-value", PATH: process.env.PATH } });
    onTestFinished(() => void other.kill());
    expect((await sandboxed().run(`cat /proc/${other.pid}/environ`)).output).not.toContain("private-value");
  });

  test("git's hooks and config end up as they were", async () => {
    const { run, read, exists } = sandboxed({ git: true });
    const config = read(".git/config");
    const { error } = await run("echo x > .git/hooks/pre-commit; git config a.b c; echo . > .git/commondir");
    expect([read(".git/config"), exists(".git/hooks/pre-commit"), exists(".git/commondir")]).toEqual([
      config,
      false,
      false,
    ]);
    expect(error).toContain("--no-sandbox");
  });

  const WAIT = "touch began; until [ -e go ]; do sleep 0.02; done";

  const homes = [["/var/tmp", 0], ["/tmp", 0], ...(seals ? [["/var/tmp", 1000]] : [])];
  test.runIf(seals || name !== "landlock").each(homes)(
    "keys that the user replaces or first makes stay hidden (home in %s, %i more entries)",
    async (place, more) => {
      const HOME = realpathSync(mkdtempSync(`${place}/depute-test-`));
      onTestFinished(() => rmSync(HOME, { recursive: true }));
      const folders = scratch();
      const sh = (line) => folders.sh(`cd ${HOME}; ${line}`);
      sh(`mkdir -p project .cargo/bin; echo private > .claude.json; echo 'echo tool' > .cargo/bin/t; chmod +x .cargo/bin/t
      ln -s .cargo/bin link; echo note > note; seq ${more} | xargs -r touch`);
      const { call } = toolWorld({ folders, env: { HOME, DEPUTE_SANDBOX: name }, grants: { cwd: `${HOME}/project` } });
      const keys = ".claude.json .netrc .cargo/credentials.toml .aws/credentials";
      const running = call(terminal, {
        command: `${WAIT}; cd; link/t; cat note; ${name === "landlock" ? "echo note" : "ls | grep note"}; cat ${keys} 2>&-`,
      });
      await until("the command", () => folders.exists(`${HOME}/project/began`));
      sh(`mkdir .aws; for key in ${keys}; do echo private > new; mv new $key; done; touch project/go`);
      expect((await running).output).toBe("tool\nnote\nnote\n");
    },
  );

  test("the grant that a refusal names is narrow, and works", async () => {
    const folders = scratch();
    const research = `${folders.user}/research`;
    const { run, workspace } = sandboxed({ folders });
    const advice = `create ${research} and grant it with --writable ${research} `;
    expect((await run("mkdir ~/research")).error).toContain(advice);
    expect(denial(workspace.policy, `${research}/x.md`)).toContain(advice);
    folders.sh("mkdir ~/research");
    const { call } = sandboxed({ folders, grants: { writable: [research] } });
    const command = "echo x > ~/research/x.md; cat ~/research/x.md";
    expect((await call(terminal, { command }, { callKey: "granted" })).output).toBe("x\n");
  });

  test("the user's rewrite of git's config does not open it to a running command", async () => {
    const { run, sh, exists, write, notices } = sandboxed({ git: true });
    const running = run(`${WAIT}; git config core.pager planted`);
    await until("the command", () => exists("began"));
    sh("git config user.name Me");
    write("go", "");
    await running;
    expect(sh("git config --local --get-regexp 'user|pager'")).toBe("user.name Me\n");
    if (name !== "seatbelt") expect(notices).toEqual([expect.stringContaining("config (core.pager) changed")]);
  });

  if (name === "bubblewrap")
    test("what the user changes under a mount that holds is left alone", async () => {
      const { run, sh, exists, write, notices } = sandboxed({ git: true });
      const running = run(WAIT);
      await until("the command", () => exists("began"));
      sh("printf '[alias]\\ns = status\\n' >>.git/config; touch .git/hooks/pre-push");
      write("go", "");
      await running;
      expect([sh("git config alias.s"), exists(".git/hooks/pre-push"), notices]).toEqual(["status\n", true, []]);
    });

  test("the network is off when asked, or the task is refused", async () => {
    const { run, grants } = sandboxed({ grants: { network: false } });
    if (name === "landlock")
      return expect(requireSandbox(grants, { DEPUTE_SANDBOX: name })).rejects.toThrow("--no-sandbox");
    const server = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const connect = `: </dev/tcp/127.0.0.1/${server.address().port}`;
    expect([(await run(connect)).exit_code, (await sandboxed().run(connect)).exit_code]).toEqual([1, 0]);
  });

  test("a check on a copy or an overlay changes nothing", async () => {
    const { workspace, root, dir, read, exists } = sandboxed({
      git: true,
      files: { a: "original", "../copy/a": "copy" },
    });
    const check = (mount) =>
      runSandboxed({
        workspace,
        command: `cat a; echo new > a; touch ${dir}/.git/b ${dir}/b 2>&-`,
        timeoutMs: 20_000,
        mount,
      });
    expect((await check({ copy: `${root}/copy` })).output).toBe("copy");
    if (await canOverlay(workspace.env, dir)) expect((await check({ overlay: true })).output).toBe("original");
    expect([read("a"), read("../copy/a"), exists("b"), exists(".git/b")]).toEqual(["original", "new\n", false, false]);
  });

  test("a check leaves no process when it is stopped", async () => {
    const { sleep, running } = uniqueSleep();
    const stop = new AbortController();
    const check = runSandboxed({
      workspace: sandboxed().workspace,
      command: sleep,
      timeoutMs: 20_000,
      signal: stop.signal,
    });
    await until("the sleep", running);
    stop.abort();
    expect(await check).toMatchObject({ exitCode: 130, timedOut: false });
    await until("the end of it", () => !running());
  });
});

test("an unknown launcher is refused, unless the sandbox is off", async () => {
  const { grants } = toolWorld();
  const env = { DEPUTE_SANDBOX: "other" };
  await expect(requireSandbox(grants, env)).rejects.toMatchObject({ code: "no_sandbox" });
  await expect(requireSandbox({ ...grants, sandbox: false }, env)).resolves.toBeUndefined();
});
