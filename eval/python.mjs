import { execFileSync, spawnSync } from "node:child_process";
import { delimiter, dirname, join } from "node:path";

const VENV = join(import.meta.dirname, "../node_modules/.cache/depute-eval-venv");

/** The interpreter itself and not a version manager's shim, which is slow and may need the real home. */
function withPytest(python) {
  const probe = spawnSync(python, ["-s", "-c", "import pytest, sys; print(sys.executable)"], { encoding: "utf8" });
  return probe.status === 0 ? probe.stdout.trim() : undefined;
}

function install(python) {
  console.error(`python3 has no pytest: installing it into ${VENV}`);
  execFileSync("python3", ["-m", "venv", VENV], { stdio: ["ignore", 2, 2] });
  execFileSync(python, ["-m", "pip", "install", "--quiet", "pytest"], { stdio: ["ignore", 2, 2] });
  return python;
}

/** A PATH whose `python3` can import pytest. */
export function pathWithPytest() {
  const own = join(VENV, "bin/python3");
  const python = withPytest("python3") ?? withPytest(own) ?? install(own);
  return [dirname(python), process.env.PATH].join(delimiter);
}
