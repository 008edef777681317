// A scratch PostgreSQL server on loopback, for the tests and the benchmark. Its durability settings are the defaults.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chownSync, existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { freePort } from "./free-port.mjs";

const run = promisify(execFile);
const DEBIAN = "/usr/lib/postgresql";

/** The folder of the server's programs: on the PATH, or else Debian's newest. */
export function findPostgres() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const folders = [...(process.env.PATH ?? "").split(delimiter), ...versions.map((v) => join(DEBIAN, v, "bin"))];
  return folders.find((folder) => ["initdb", "pg_ctl", "postgres"].every((name) => existsSync(join(folder, name))));
}

export async function startPostgres() {
  const bin = findPostgres();
  if (!bin)
    throw new Error("PostgreSQL is not installed. Install it (apt-get install postgresql), or put initdb on the PATH.");
  const root = mkdtempSync("/var/tmp/depute-postgres-");
  const [data, log, passwordFile] = ["data", "log", "password"].map((name) => join(root, name));
  const [owner, port, password] = [await serverUser(), await freePort(), randomBytes(12).toString("hex")];
  writeFileSync(passwordFile, password);
  if (owner) for (const path of [root, passwordFile]) chownSync(path, owner.uid, owner.gid);

  const program = (name, ...args) =>
    run(join(bin, name), ["-D", data, ...args], { ...owner, cwd: root, env: { LC_ALL: "C" } });
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300`;
  const start = () =>
    program("pg_ctl", "start", "-w", "-l", log, "-o", settings).catch((cause) => {
      throw new Error(`PostgreSQL did not start:\n${readFileSync(log, "utf8")}`, { cause });
    });
  /** `immediate` is a crash, which the next start recovers from. `fast` is an operator's shutdown. */
  const stop = (mode = "fast") => program("pg_ctl", "stop", "-w", "-m", mode);
  const urlOf = (database) => `postgres://depute:${password}@127.0.0.1:${port}/${database}`;

  const pidFile = join(data, "postmaster.pid");
  const pid = () => Number.parseInt(readFileSync(pidFile, "utf8"), 10);

  // The server is no child of this process, so Ctrl-C does not reach it.
  const abandon = () => existsSync(pidFile) && process.kill(pid(), "SIGQUIT");
  process.once("exit", abandon);

  async function close() {
    process.off("exit", abandon);
    if (existsSync(pidFile)) await stop("immediate");
    await rm(root, { recursive: true, force: true, maxRetries: 5 });
  }

  try {
    await program("initdb", "-U", "depute", "-A", "scram-sha-256", "--pwfile", passwordFile, "-E", "UTF8", "--no-sync");
    await start();
  } catch (error) {
    await close();
    throw error;
  }
  return { url: urlOf("postgres"), start, stop, pid, close };
}

/** Resolves with the URL of a new, empty database on the server at `serverUrl`. */
export async function createDatabase(serverUrl) {
  const name = `scratch_${randomBytes(6).toString("hex")}`;
  await query(serverUrl, `CREATE DATABASE ${name}`);
  return Object.assign(new URL(serverUrl), { pathname: name }).href;
}

/** The rows of one statement, on a connection of its own. */
export async function query(url, text, values) {
  const { Client } = await import("pg");
  const client = new Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** PostgreSQL refuses to run as root. */
async function serverUser() {
  if (process.getuid() !== 0) return undefined;
  const id = async (flag) => Number((await run("id", [flag, "nobody"])).stdout);
  return { uid: await id("-u"), gid: await id("-g") };
}
