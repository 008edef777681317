import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";

/** A project folder, a depute home and a user's home, removed when the test ends. */
export function scratch({ files = {}, git = false } = {}) {
  // Not under /tmp, which the sandbox replaces.
  const root = realpathSync(mkdtempSync("/var/tmp/depute-test-"));
  onTestFinished(() => rm(root, { recursive: true, force: true, maxRetries: 5 }));
  const [dir, home, user] = ["project", "home", "user"].map((name) => join(root, name));
  for (const folder of [dir, home, user]) mkdirSync(folder);
  const env = { PATH: process.env.PATH, HOME: user, DEPUTE_HOME: home, LANG: "C.UTF-8", NO_COLOR: "1" };

  function write(path, content) {
    const file = resolve(dir, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content, { mode: String(content).startsWith("#!") ? 0o755 : 0o644 });
    return file;
  }
  const read = (path) => readFileSync(resolve(dir, path), "utf8");
  const exists = (path) => existsSync(resolve(dir, path));
  const sh = (line) => execFileSync("bash", ["-c", line], { cwd: dir, env, encoding: "utf8" });

  write(join(user, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
  for (const [path, content] of Object.entries(files)) write(path, content);
  if (git) sh("git init -q -b main && git add -A && git commit -q --allow-empty -m base");
  return { root, dir, home, user, env, write, read, exists, sh };
}

/** Resolves with the probe's first truthy value. */
export async function until(what, probe, limitMs = 30_000) {
  const deadline = Date.now() + limitMs;
  while (Date.now() < deadline) {
    const value = await probe();
    if (value) return value;
    await sleep(20);
  }
  throw new Error(`Gave up waiting for ${what}`);
}
