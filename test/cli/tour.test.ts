import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { CLI, createWorld } from "../support/world.ts";

/** Runs scripts/start.mjs as npm does, from a checkout whose dist is the build under test. */
function npmStart(world, args, env = {}) {
  const cwd = join(world.root, "checkout");
  for (const folder of ["scripts", "examples/tour"]) cpSync(folder, join(cwd, folder), { recursive: true });
  symlinkSync(dirname(CLI), join(cwd, "dist"));
  const options = { cwd, env: { ...world.env, INIT_CWD: world.dir, ...env } };
  return promisify(execFile)(process.execPath, ["scripts/start.mjs", ...args], options);
}

test("the tour survives a crash, corrects a false claim and leaves nothing behind", async () => {
  const world = await createWorld();
  const temp = join(world.root, "temp");
  mkdirSync(temp);
  const { stdout } = await npmStart(world, [], { TMPDIR: temp });
  for (const fact of [
    /Only the model is scripted/,
    /orphaned/,
    /graded FEEDBACK/,
    /CONFIDENCE: PERFECT/,
    /Orders placed +1\n/,
    /repeated +0 of/,
    /sent back +1\n/,
  ]) {
    expect(stdout).toMatch(fact);
  }
  expect(readdirSync(temp).filter((name) => name.startsWith("depute"))).toEqual([]);
  expect(readdirSync(world.home)).toEqual(["config.yaml"]);
}, 60_000);

test("with arguments it is `depute run` in the folder where npm was invoked", async () => {
  const world = await createWorld();
  const { stdout } = await npmStart(world, ["Say done", "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({ result: "done", cwd: world.dir });
});
