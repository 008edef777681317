import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdir, readFile, readlink } from "node:fs/promises";
import { type AddressInfo, createServer, type Server } from "node:net";
import { promisify } from "node:util";
import { invalidConfig } from "../../config/endpoint.ts";
import { hasCode, messageOf } from "../../core/errors.ts";
import type { Address } from "./address.ts";

/** Room for a burst of connections that arrives while the process is busy. */
const BACKLOG = 4096;

interface PortHolder {
  readonly pid: number;
  readonly name: string;
}

/** Resolves with the port, which the system picks for 0. */
export async function listen(server: Server, { host, port }: Address): Promise<number> {
  try {
    await once(server.listen({ host, port, backlog: BACKLOG }), "listening");
    return (server.address() as AddressInfo).port;
  } catch (error) {
    if (!hasCode(error, "EADDRINUSE")) {
      const next = "Check API_SERVER_HOST and API_SERVER_PORT.";
      throw invalidConfig(`Cannot listen on ${host}, port ${port}: ${messageOf(error)}. ${next}`);
    }
    const holder = await portHolder(port);
    const by = holder ? ` by ${holder.name} (pid ${holder.pid})` : "";
    throw invalidConfig(`Port ${port} on ${host} is already in use${by}. Set API_SERVER_PORT to a free one.`);
  }
}

export function isPortFree({ host, port }: Address): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createServer().on("error", () => resolve(false));
    probe.listen({ host, port }, () => probe.close(() => resolve(true)));
  });
}

/** The process that listens on a TCP port, if this user may know. */
export const portHolder = (port: number): Promise<PortHolder | undefined> =>
  (process.platform === "linux" ? holderFromProc(port) : holderFromLsof(port)).catch(() => undefined);

async function holderFromProc(port: number): Promise<PortHolder | undefined> {
  const LISTENING = "0A";
  const tables = await Promise.all(
    ["tcp", "tcp6"].map((name) => readFile(`/proc/net/${name}`, "utf8").catch(() => "")),
  );
  const sockets = tables
    .flatMap((table) => table.split("\n").map((line) => line.trim().split(/\s+/)))
    .filter(([, local, , state]) => state === LISTENING && Number.parseInt(local?.slice(-4) ?? "", 16) === port)
    .map((fields) => `socket:[${fields[9]}]`);
  if (sockets.length === 0) return undefined;
  for (const pid of (await readdir("/proc")).map(Number).filter(Boolean)) {
    const files = await readdir(`/proc/${pid}/fd`).catch(() => []);
    const targets = await Promise.all(files.map((file) => readlink(`/proc/${pid}/fd/${file}`).catch(() => "")));
    if (targets.some((target) => sockets.includes(target))) {
      return { pid, name: (await readFile(`/proc/${pid}/comm`, "utf8")).trim() };
    }
  }
  return undefined;
}

async function holderFromLsof(port: number): Promise<PortHolder | undefined> {
  const { stdout } = await promisify(execFile)("lsof", ["-nP", `-iTCP:${port}`, "-sTCP:LISTEN", "-Fpc"], {
    timeout: 5000,
  });
  const [, pid, name] = /^p(\d+)\nc(.*)/.exec(stdout) ?? [];
  return name ? { pid: Number(pid), name } : undefined;
}
