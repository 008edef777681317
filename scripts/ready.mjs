// Makes a fresh clone usable: installs when the lockfile is newer than node_modules, builds when the source is newer than dist.
import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

// Output goes to stderr, so that `npm start -s -- --json` still prints JSON alone.
const npm = (...args) => execFileSync("npm", args, { stdio: ["ignore", 2, 2] });

if (changedAt("package-lock.json") > changedAt("node_modules/.package-lock.json")) {
  npm("ci", "--ignore-scripts", "--include=dev");
}

const sources = ["src", "web"].flatMap((folder) =>
  readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
);
const builtAt = changedAt("dist/types/index.d.ts");
if ([...sources, "package-lock.json", "rolldown.config.mjs"].some((path) => changedAt(path) > builtAt)) {
  npm("run", "--silent", "build");
}
