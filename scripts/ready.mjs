// Makes a fresh clone usable: installs when the lockfile is newer than node_modules, builds when the source is newer than dist.
import { spawnSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

const BUILD_FILES = [
  "package.json",
  "package-lock.json",
  "rolldown.config.mjs",
  "tsconfig.json",
  "tsconfig.build.json",
  "scripts/licences.mjs",
];

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

// Output goes to stderr, so that `npm start -s -- --json` still prints JSON alone.
function npm(...args) {
  const { status, error } = spawnSync("npm", args, { stdio: ["ignore", 2, 2] });
  if (status === 0) return;
  console.error(error?.message ?? `npm ${args.join(" ")} failed, for the reason above.`);
  process.exit(1);
}

// As `prepare`, it runs inside npm's own install, which it repeats only if that left out the build's tools.
const isInstalled =
  changedAt("node_modules/rolldown") > 0 &&
  (process.env.npm_lifecycle_event === "prepare" ||
    changedAt("package-lock.json") <= changedAt("node_modules/.package-lock.json"));
// npm hands the flags of `npm install -g` and `npm pack --dry-run` down to its scripts.
const LOCAL = ["--include=dev", "--no-global", "--no-dry-run"];
// On Node 20 npm warns about pg-boss, which only a cluster uses.
const QUIET = ["--no-audit", "--no-fund", "--loglevel=error"];
if (!isInstalled) npm("ci", "--ignore-scripts", ...LOCAL, ...QUIET);

// A folder's own time tells of a deleted file.
const sources = ["src", "web"].flatMap((folder) => [
  folder,
  ...readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
]);
// The build writes this last, so one that was cut short is run again.
const builtAt = changedAt("dist/types/index.d.ts");
if ([...sources, ...BUILD_FILES].some((path) => changedAt(path) > builtAt)) npm("run", "--silent", "build");
