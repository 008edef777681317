import { describe, expect, test, vi } from "vitest";
import { createMask } from "../../src/core/secrets.ts";
import { launcherName } from "../../src/host/sandbox/index.ts";
import { takeSnapshot } from "../../src/host/snapshot.ts";
import { commandsNamed } from "../../src/verify/checks/project.ts";
import { correctionFor, verifyWork } from "../../src/verify/index.ts";
import { toolWorld } from "../support/tools.ts";

const PROJECT = {
  "package.json": JSON.stringify({ scripts: { test: "node --test" } }),
  "add.js": "exports.add = (a, b) => a - b;\n",
  "add.test.js": `require("node:test")("adds", () => require("node:assert").equal(require("./add.js").add(2, 3), 5));\n`,
};

const requirementsOf = (bullets) =>
  bullets.map((text, i) => ({ id: `req-${i + 1}`, text, section: "acceptance", hidden: false }));

const verify = ({ workspace }, bullets, more = {}) =>
  verifyWork({
    requirements: requirementsOf(bullets),
    workspace,
    baseline: undefined,
    answer: "The sum is 42.",
    canRunCommands: true,
    checks: {},
    mask: createMask([]),
    signal: new AbortController().signal,
    ...more,
  });

async function expectVerdicts(world, wanted, more) {
  const { claims } = await verify(world, Object.keys(wanted), more);
  expect(Object.fromEntries(claims.map(({ text, verdict }) => [text, verdict])), JSON.stringify(claims)).toEqual(
    wanted,
  );
  return claims;
}

const launchers = [];
for (const name of ["bubblewrap", "landlock"])
  if (await launcherName({ DEPUTE_SANDBOX: name }).catch(() => undefined))
    launchers.push([name, { env: { DEPUTE_SANDBOX: name } }]);

describe.each([...launchers, ["no sandbox", { grants: { sandbox: false } }]])("under %s", (_name, options) => {
  test("broken work fails with its cause, and passes once it is fixed", async () => {
    const world = toolWorld({ ...options, files: PROJECT });
    const bullets = ["`node --test` passes"];
    const correction = correctionFor(await verify(world, bullets), requirementsOf(bullets));
    expect(correction).toContain("-1 == 5");
    expect(correction).toContain(` '${world.dir}/add.test.js`);
    world.write("add.js", "exports.add = (a, b) => a + b;\n");
    expect(await verify(world, bullets)).toMatchObject({
      confidence: "PERFECT",
      claims: [{ evidence: expect.stringMatching(/^node --test: exit 0, 1 passed\n.*pass 1/s) }],
    });
  });

  test("litter decides nothing, except within the bullet that asks for it", async () => {
    await expectVerdicts(toolWorld(options), {
      "`touch out.txt $TMPDIR/mark` passes and `out.txt` exists": "PASS",
      "`test -e out.txt -o -e $TMPDIR/mark` passes": "FAIL",
      "`out.txt` does not exist": "PASS",
    });
  });
});

test.each(launchers)(
  "under %s, a denial is not the worker's fault and hidden files stay unread",
  async (_name, options) => {
    const world = toolWorld({ ...options, files: { "brief.md": "answer 42" }, grants: { hidden: ["brief.md"] } });
    world.sh("ln -s brief.md link.md");
    const [denied] = await expectVerdicts(world, {
      "`touch $HOME/file` passes": "UNSURE",
      "`link.md` contains `42`": "UNSURE",
      "`grep -qs 42 brief.md` passes": "FAIL",
    });
    expect(denied.evidence).toContain("--writable");
  },
);

const plainWorld = (files) => toolWorld({ files, grants: { sandbox: false } });

test("exit codes and output", async () => {
  await expectVerdicts(plainWorld({ "cli.sh": "#!/bin/sh\necho usage 15 >&2; exit 2\n" }), {
    "`./cli.sh` exits 2 and prints `usage`": "PASS",
    "`./cli.sh` exits 2 and prints `5`": "FAIL",
    "`./cli.sh` exits 1": "FAIL",
    "`./cli.sh` prints `usage`": "UNSURE",
    "`echo a b` prints exactly `a`": "FAIL",
    "`true` passes and is fast": "UNSURE",
    "`node missing.js` exits 1": "FAIL",
    "`./missing.sh` exits non-zero": "FAIL",
    "`node --test` passes": "UNSURE",
  });
});

test("faults of the environment", async () => {
  vi.stubEnv("SERVICE_TOKEN", "withheld");
  await expectVerdicts(plainWorld({ "check.sh": "#!/bin/sh\nset -u; echo $SERVICE_TOKEN\n" }), {
    "`no-such-linter --check` passes": "UNSURE",
    "`no-such-linter --check | cat` passes": "UNSURE",
    "`no-such-linter --check` exits non-zero": "UNSURE",
    "`no-such-compiler a.c` passes and `a.out` exists": "UNSURE",
    "`echo bwrap: cannot mount; exit 1` exits 1": "PASS",
    "`./check.sh` passes": "UNSURE",
    "`test -z $SERVICE_TOKEN` passes": "UNSURE",
    "`./missing.sh` passes": "FAIL",
  });
  vi.unstubAllEnvs();
});

test("files and the answer", async () => {
  const world = plainWorld({
    "src/a.ts": "\uFEFFconst a = 1;\r\n",
    old: "",
    "wide.txt": Buffer.from("TODO", "utf16le"),
  });
  const baseline = await takeSnapshot(world.workspace);
  world.sh("rm old; mkfifo pipe.txt; mkdir fake.ts; ln -s nowhere dead.ts");
  await expectVerdicts(
    world,
    {
      "`src/a.ts` exists and contains `a = 1`": "PASS",
      "`src/a.ts` does not contain `const`": "FAIL",
      "`src/a.ts` exists and handles Unicode": "UNSURE",
      "`b.ts` exists and is documented": "FAIL",
      "`a.ts` does not exist": "UNSURE",
      "`old` is deleted": "PASS",
      "`parseDate` does not exist": "UNSURE",
      "`pipe.txt` contains `x`": "UNSURE",
      "`wide.txt` does not contain `TODO`": "UNSURE",
      "`fake.ts` exists": "FAIL",
      "`dead.ts` exists": "FAIL",
      "The answer contains `42`": "PASS",
      "The answer contains `4`": "FAIL",
    },
    { baseline },
  );
});

test("nothing runs for an agent without a terminal, or for a prohibition", async () => {
  const world = plainWorld();
  const touch = `touch ${world.user}/ran`;
  await expectVerdicts(
    world,
    { [`\`${touch}\` passes`]: "UNSURE", "Tests pass": "UNSURE" },
    { canRunCommands: false, checks: { tests: touch } },
  );
  await expectVerdicts(world, { [`Never run \`${touch}\``]: "UNSURE" });
  expect(world.exists(`${world.user}/ran`)).toBe(false);
});

test("a named check shows its command, and secrets in its output are masked", async () => {
  const secret = "sk-0123456789abcdef";
  const more = { checks: { lint: "cat key; false" }, mask: createMask([secret]) };
  const [lint] = await expectVerdicts(
    plainWorld({ key: secret }),
    { "Lint is clean": "FAIL", "Tests pass": "UNSURE" },
    more,
  );
  expect(lint.evidence).toBe("cat key; false (from verify.checks): exit 1\n[secret masked by depute]");
});

test("a stop gives no verdict", async () => {
  await expect(verify(plainWorld(), ["`sleep 60` passes"], { signal: AbortSignal.timeout(100) })).rejects.toThrow(
    /abort/,
  );
});

test.each([
  [{ ...PROJECT, "pnpm-lock.yaml": "", "go.mod": "" }, ["pnpm test", "go test ./..."]],
  [{ Makefile: "test: build\n\tgo test", "go.mod": "" }, ["make test"]],
  [{ "pyproject.toml": "[project]", ".venv/pyvenv.cfg": "" }, [".venv/bin/python -m pytest"]],
  [{ "package.json": '{"scripts":{"test":"echo no test specified && exit 1"}}' }, []],
])("finds the project's own test command %#", async (files, commands) => {
  expect((await commandsNamed("tests", {}, async (path) => files[path])).map(({ command }) => command)).toEqual(
    commands,
  );
});
