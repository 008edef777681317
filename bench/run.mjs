// Runs one suite from suites/. See README.md.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { availableParallelism, loadavg } from "node:os";
import { basename, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { pick, UsageError } from "./lib/options.mjs";

const HELP = `Usage: npm run bench -- [SUITE] [options]

  SUITE             a file in bench/suites (default: agents)
  --scenarios A,B   default: all
  --contenders A,B  default: all
  --repeats N       runs behind each median (default: 3)
  --limit N         agents: seconds that one run may take (default: 120)
  --chart FILE      agents: also write an SVG of CPU as a ratio to pi
  --node PATH       the Node binary to time (default: this one)
  --dir PATH        a folder on a real disk, for scratch files (default: /var/tmp)`;

function readFlags() {
  const text = { type: "string" };
  try {
    return parseArgs({
      allowPositionals: true,
      options: {
        scenarios: text,
        contenders: text,
        repeats: text,
        node: text,
        dir: text,
        limit: text,
        chart: text,
        help: { type: "boolean" },
      },
    });
  } catch (error) {
    throw new UsageError(`${error.message}\n\n${HELP}`);
  }
}

function describeNode(binary) {
  try {
    const script =
      "JSON.stringify({ path: process.execPath, version: process.version, abi: process.versions.modules })";
    return JSON.parse(execFileSync(binary, ["-p", script], { encoding: "utf8" }));
  } catch {
    throw new UsageError(`--node ${binary} does not run. Give the path of a Node binary.`);
  }
}

function makeScratch(dir) {
  try {
    return mkdtempSync(join(resolve(dir), "depute-bench-"));
  } catch (error) {
    throw new UsageError(`Cannot write in ${dir} (${error.code}). Give another folder with --dir.`);
  }
}

async function main() {
  const { values, positionals } = readFlags();
  if (values.help) return console.log(HELP);
  const suites = readdirSync(join(import.meta.dirname, "suites")).map((file) => basename(file, ".mjs"));
  const names = pick("suite", suites, positionals.join(",") || "agents");
  const repeats = Number(values.repeats ?? 3);
  if (!Number.isInteger(repeats) || repeats < 1) throw new UsageError("--repeats takes a whole number, 1 or more.");
  const node = describeNode(values.node ?? process.execPath);

  // Not /tmp, which is often held in memory, where an fsync costs nothing.
  const scratch = makeScratch(values.dir ?? "/var/tmp");
  process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
  process.on("SIGINT", () => process.exit(130));
  process.on("SIGTERM", () => process.exit(143));

  for (const name of names) {
    const machine = `${availableParallelism()} cores, load ${loadavg()[0].toFixed(1)} at the start`;
    const { default: suite } = await import(`./suites/${name}.mjs`);
    const { report, ok } = await suite({ ...values, repeats, node, scratch });
    console.log(`## ${name}\n\nNode ${node.version}, ${machine}. Medians of ${repeats}.\n\n${report}`);
    if (!ok) process.exitCode = 1;
  }
}

await main().catch((error) => {
  if (!(error instanceof UsageError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
});
