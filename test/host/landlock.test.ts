import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { release } from "node:os";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { bubblewrap } from "../../src/host/sandbox/bubblewrap.ts";
import { findFence, MEANS } from "../../src/host/sandbox/fence.ts";
import { launcherFor, requireSandbox } from "../../src/host/sandbox/index.ts";
import { landlock } from "../../src/host/sandbox/landlock.ts";
import { isOpenSocket, namedSockets, usualSockets } from "../../src/host/sandbox/sockets.ts";
import { terminal } from "../../src/tools/terminal.ts";
import { launchers } from "../support/launchers.ts";
import { scratch, until } from "../support/scratch.ts";
import { toolWorld } from "../support/tools.ts";

const hasLandlock = launchers.includes("landlock");
const fences = hasLandlock ? await Promise.all(MEANS.map((means) => findFence([means]))) : [];
const working = fences.flatMap((fence) => fence?.means ?? []);

/** A world whose Landlock has only these means, as on a kernel that allows no other. */
async function worldWith(means, { env, ...options } = {}) {
  const launcher = await launcherFor({ network: true }, { DEPUTE_SANDBOX: "landlock" });
  const real = { ...launcher };
  Object.assign(launcher, await landlock(means));
  onTestFinished(() => void Object.assign(launcher, real));
  const world = toolWorld({ ...options, env: { ...env, DEPUTE_SANDBOX: "landlock" } });
  return { ...world, run: (command) => world.call(terminal, { command }) };
}

/** A socket of the test's own, which counts its callers. */
async function standIn(path) {
  const socket = { path, callers: 0 };
  const server = createServer((caller) => caller.end(String(++socket.callers))).listen(path);
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return socket;
}

const connect = ({ path }) =>
  `perl -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0) && connect(S, pack_sockaddr_un(shift =~ s/^@/\\0/r)) or exit 1; <S>' ${path.replace("\0", "@")}`;

test("sockets are found in the variables that name them", () => {
  const env = {
    DOCKER_HOST: "unix:///a/docker.sock",
    CONTAINER_HOST: "tcp://localhost:2375",
    DBUS_SESSION_BUS_ADDRESS: "unix:path=/b%20c/bus,guid=1;unix:path=/d",
    SSH_AUTH_SOCK: "/agent",
  };
  expect(namedSockets(env, ["SSH_AUTH_SOCK"])).toEqual(["/a/docker.sock", "/b c/bus", "/d"]);
});

describe.each(working)("by %s", (means) => {
  test("the Docker and D-Bus sockets are shut, and ordinary work goes on", async () => {
    const folders = scratch({ git: true, files: { "../run/file": "" } });
    const at = (name) => standIn(`${folders.root}/${name}`);
    const [docker, bus, database] = await Promise.all(["docker.sock", "run/bus", "run/database"].map(at));
    const env = { DOCKER_HOST: `unix://${docker.path}`, XDG_RUNTIME_DIR: `${folders.root}/run` };
    const { run } = await worldWith([means], { folders, env });
    await run([docker, bus, database].map(connect).join("; "));
    expect([docker.callers, bus.callers, database.callers]).toEqual([0, 0, means === "filter" ? 0 : 1]);
    const work = `node -e 'child_process.execSync("mkdir d && echo x > a && ln a d/b"); net.createServer().listen(0).unref()'`;
    expect(await run(`${work} && git add -A && git commit -qm x`)).toMatchObject({ exit_code: 0, error: null });
  });

  test.runIf(release().localeCompare("6.12", "en", { numeric: true }) >= 0)("signals stay inside", async () => {
    const other = spawn("sleep", ["30"]);
    onTestFinished(() => void other.kill());
    const { run } = await worldWith([means]);
    expect((await run(`kill -0 ${other.pid} 2>&-; echo $?; sleep 9 & kill $!; echo $?`)).output).toBe("1\n0\n");
  });
});

describe.runIf(working.includes("mounts"))("with mounts", () => {
  test("a hidden brief does not close the folder that holds it", async () => {
    const { run } = await worldWith(["mounts"], { files: { "brief.md": "private" }, grants: { hidden: ["brief.md"] } });
    expect((await run("cat brief.md 2>&-; echo new > a; cat a")).output).toBe("new\n");
  });

  test("modes outside the folder cannot be changed", async () => {
    const { run, root } = await worldWith(["mounts"], { files: { "../outside": "", inside: "" } });
    expect((await run("chmod 700 inside && chmod 700 ../outside")).error).toContain("--writable");
    expect(["project/inside", "outside"].map((path) => statSync(`${root}/${path}`).mode & 0o700)).toEqual([
      0o700, 0o600,
    ]);
  });
});

describe.runIf(working.includes("filter"))("with seccomp alone", () => {
  test("a bus with no path is shut too", async () => {
    const bus = await standIn(`\0depute-test-${process.pid}`.padEnd(108, "x"));
    const { run } = await worldWith(["filter"]);
    vi.stubEnv("DBUS_SESSION_BUS_ADDRESS", `unix:abstract=${bus.path.slice(1)}`);
    onTestFinished(() => void vi.unstubAllEnvs());
    await run(connect(bus));
    expect(bus.callers).toBe(0);
  });

  test("Unix sockets work until there is one to shut, and then the refusal is explained", async () => {
    const folders = scratch();
    const { run, env } = await worldWith(["filter"], { folders, env: { XDG_RUNTIME_DIR: folders.root } });
    const listen = `node -e 'net.createServer().listen("./s", function () { this.close() })'`;
    expect((await run(listen)).exit_code).toBe(usualSockets(env).some(isOpenSocket) ? 1 : 0);
    await standIn(`${folders.root}/bus`);
    expect((await run(listen)).error).toContain("every Unix socket");
  });

  test("of a change to git's config, only what git would act on is undone, and the user is told", async () => {
    const { run, sh, exists, write, notices } = await worldWith(["filter"], { git: true });
    sh("git remote add origin https://example.com/a.git");
    const running = run(
      "git config core.fsmonitor x; git remote set-url origin https://example.com/b.git; echo x > .git/hooks/pre-push;" +
        "touch began; until [ -e go ]; do sleep 0.02; done",
    );
    await until("the command", () => exists("began"));
    sh("git config user.name Me; git remote add fork git@example.com:me/a.git; git config branch.main.remote origin");
    write("go", "");
    expect((await running).error).toContain("config (remote.origin.url, core.fsmonitor)");
    expect(sh("git config --local --get-regexp '^(user|branch)|url|fsmonitor'").trim().split("\n").sort()).toEqual([
      "branch.main.remote origin",
      "remote.fork.url git@example.com:me/a.git",
      "remote.origin.url https://example.com/a.git",
      "user.name Me",
    ]);
    expect(exists(".git/hooks/pre-push")).toBe(false);
    const [hooks, config] = notices.map((text) => /it is in (.+)\.$/.exec(text)[1]);
    expect(readFileSync(`${hooks}/pre-push`, "utf8")).toBe("x\n");
    expect(readFileSync(config, "utf8")).toContain("fsmonitor");

    expect((await run("git config pull.rebase true")).error).toBe(null);
    expect((await run("echo '[broken' >> .git/config")).error).toContain("undone");
    expect(sh("git config pull.rebase")).toBe("true\n");
  });
});

test.runIf(hasLandlock)("where nothing can shut an open socket, the task is refused", async () => {
  const folders = scratch();
  const { path } = await standIn(`${folders.root}/docker.sock`);
  const env = { DOCKER_HOST: `unix://${path}`, DEPUTE_SANDBOX: "landlock" };
  const { grants, run } = await worldWith([], { folders, env });
  await expect(requireSandbox(grants, env)).rejects.toThrow(/Install bubblewrap or perl.*--no-sandbox/);
  await expect(run("true")).rejects.toMatchObject({ code: "no_sandbox" });
});

test.runIf(launchers.includes("bubblewrap"))(
  "bubblewrap hides a named socket unless it is passed through",
  async () => {
    const folders = scratch();
    const docker = await standIn(`${folders.root}/docker.sock`);
    const env = { DOCKER_HOST: `unix://${docker.path}` };
    const exitCodeWith = async (envPassthrough) =>
      (
        await toolWorld({ folders, env, grants: { envPassthrough } }).call(
          terminal,
          { command: connect(docker) },
          { callKey: `c${envPassthrough}` },
        )
      ).exit_code;
    expect([await exitCodeWith([]), await exitCodeWith(["DOCKER_HOST"]), docker.callers]).toEqual([1, 0, 1]);
  },
);

test.runIf(launchers.includes("bubblewrap"))("a socket in /tmp does not bring its folder into view", async () => {
  const XDG_RUNTIME_DIR = mkdtempSync("/tmp/depute-test-");
  onTestFinished(() => rmSync(XDG_RUNTIME_DIR, { recursive: true }));
  await standIn(`${XDG_RUNTIME_DIR}/bus`);
  const { call } = toolWorld({ env: { XDG_RUNTIME_DIR } });
  expect((await call(terminal, { command: `test -e ${XDG_RUNTIME_DIR}` })).exit_code).toBe(1);
});

test.runIf(launchers.includes("bubblewrap") && working.includes("filter"))(
  "bubblewrap shuts a bus with no path unless it is passed through",
  async () => {
    const bus = await standIn(`\0depute-test-${process.pid}`.padEnd(108, "y"));
    const env = { DBUS_SESSION_BUS_ADDRESS: `unix:guid=1,abstract=${bus.path.slice(1)}` };
    vi.stubEnv("DBUS_SESSION_BUS_ADDRESS", env.DBUS_SESSION_BUS_ADDRESS);
    const launcher = await launcherFor({ network: true }, { DEPUTE_SANDBOX: "bubblewrap" });
    const real = { ...launcher };
    Object.assign(launcher, await bubblewrap());
    onTestFinished(() => void [vi.unstubAllEnvs(), Object.assign(launcher, real)]);
    const outputWith = async (envPassthrough) => {
      const { call } = toolWorld({ env, grants: { envPassthrough } });
      return (await call(terminal, { command: `${connect(bus)}; echo $?` })).output;
    };
    expect([await outputWith([]), await outputWith(Object.keys(env)), bus.callers]).toEqual(["1\n", "0\n", 1]);
  },
);
