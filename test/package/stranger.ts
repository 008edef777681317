import { execFile, execFileSync } from "node:child_process";
import { mkdtempSync, realpathSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Root runs everything as nobody. */
const idOfNobody = (flag) => Number(execFileSync("id", [flag, "nobody"]));
const user = process.getuid() === 0 ? { uid: idOfNobody("-u"), gid: idOfNobody("-g") } : undefined;

export const handOver = (folder) => user && execFileSync("chown", ["-hR", `${user.uid}:${user.gid}`, folder]);

/** Resolves with stdout, and rejects with all the output. */
export const run = (program, args, options) =>
  new Promise((resolve, reject) => {
    const child = execFile(program, args, { ...user, ...options }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    );
    child.stdin.end();
  });

/** Goes before a command. depute looks in the system's folders whatever the PATH, so the program itself is covered. */
export function withoutBubblewrap() {
  const program = realpathSync(execFileSync("which", ["bwrap"], { encoding: "utf8" }).trim());
  return [program, "--dev-bind", "/", "/", "--ro-bind", "/dev/null", program, "--"];
}

/** A user with an empty home outside the checkout, and a git repository of its HEAD. */
export function createStranger() {
  const home = realpathSync(mkdtempSync("/var/tmp/depute-package-"));
  const repository = join(home, "depute.git");
  execFileSync("git", ["clone", "-q", "--bare", "--no-hardlinks", ".", repository]);

  // `npm run` puts the checkout's own tools on the PATH.
  const folders = process.env.PATH.split(delimiter).filter(
    (folder) => !folder.includes("node_modules") && !(user && folder.startsWith(process.env.HOME)),
  );
  const network = Object.entries(process.env).filter(([name]) => /proxy$|^NODE_EXTRA_CA_CERTS$/i.test(name));
  const env = {
    ...Object.fromEntries(network),
    HOME: home,
    NO_COLOR: "1",
    PATH: folders.join(delimiter),
    npm_config_registry: execFileSync("npm", ["config", "get", "registry"], { encoding: "utf8" }).trim(),
    npm_config_prefix: join(home, "global"),
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
  };

  handOver(home);
  const sh = (line, folder = ".") => run("bash", ["-ec", line], { cwd: join(home, folder), env });
  return { home, url: `file://${repository}`, env, sh };
}
