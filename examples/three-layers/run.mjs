// The vault, a direct call and a schedule, on a temporary project. Only the model is scripted.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { call, say, startScriptedModel } from "../../scripts/scripted-model.mjs";

const SCRIPT = {
  "Start a changelog": [call("write_file", { path: "CHANGELOG.md", content: "- First release\n" }), say("Started.")],
  "How long is the changelog?": [call("read_file", { path: "CHANGELOG.md" }), say("The changelog has one entry.")],
  "Look for stale branches": [say("No stale branches.")],
};

const cli = resolve(process.argv[2] ?? fileURLToPath(new URL("../../dist/cli.js", import.meta.url)));
const root = mkdtempSync(join(tmpdir(), "depute-layers-"));
const [cwd, home, vault] = ["project", "home", "vault"].map((name) => join(root, name));
const env = { PATH: process.env.PATH, HOME: root, DEPUTE_HOME: home };
const exec = (program, args) => promisify(execFile)(program, args, { cwd, env });
const model = await startScriptedModel(
  ({ told, step }) => Object.entries(SCRIPT).find(([goal]) => told.includes(goal))[1][step],
);

async function depute(...args) {
  console.log(`\n$ depute ${args.map((word) => (word.includes(" ") ? `'${word}'` : word)).join(" ")}`);
  const { stdout, stderr } = await exec(process.execPath, [cli, ...args]);
  console.log(`${stderr}${stdout}`.trimEnd());
}

try {
  for (const folder of [cwd, home]) mkdirSync(folder);
  const config = {
    model: { default: "scripted", provider: "custom", base_url: model.url },
    verify: { judge: false },
    vault: { path: vault },
  };
  writeFileSync(join(home, "config.yaml"), JSON.stringify(config));
  await exec("git", ["init"]);
  await exec("git", [
    "-c",
    "user.name=Example",
    "-c",
    "user.email=a@example.com",
    "commit",
    "--allow-empty",
    "-mStart",
  ]);

  // 1. Durable work is a brief in the vault, and its outcome is read from there.
  await depute("run", "Start a changelog", "--accept", "`CHANGELOG.md` exists", "--via", "auto");
  await depute("vault", "run", vault);
  const report = readdirSync(join(vault, "reports")).find((name) => name.endsWith("-report.md"));
  console.log(`\n${readFileSync(join(vault, "reports", report), "utf8")}`);

  // 2. A short question is asked directly.
  await depute("chat", "-Q", "-q", "How long is the changelog?");

  // 3. A duty gets a schedule. `cron run` does today's now.
  await depute("run", "Look for stale branches", "--via", "auto", "--every", "0 9 * * 1,4", "--name", "audit");
  await depute("cron", "run", "audit");
  const audits = join(vault, "reports", "cron");
  const audit = readdirSync(audits, { recursive: true }).find((name) => name.endsWith(".md"));
  console.log(`\n${readFileSync(join(audits, audit), "utf8")}`);
} finally {
  model.close();
  rmSync(root, { recursive: true, force: true, maxRetries: 3 });
}
