import { accessSync, constants, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { Env } from "../environment.ts";

/** Whoever can talk to a socket at or under these can run anything outside the sandbox. */
export const SERVICE_PATHS = ["docker.sock", "docker", "containerd", "podman", "dbus", "systemd/private", "user"].map(
  (name) => `/var/run/${name}`,
);

const inRuntimeFolder = (folder: string): string[] =>
  ["bus", "docker.sock", "podman/podman.sock", "systemd/private"].map((name) => `${folder}/${name}`);

/** Where those sockets are when no variable says otherwise. */
export const usualSockets = (env: Env): string[] => [
  ...inRuntimeFolder("/var/run"),
  ...inRuntimeFolder(`/var/run/user/${process.getuid?.()}`),
  "/var/run/containerd/containerd.sock",
  "/var/run/dbus/system_bus_socket",
  ...["desktop", "run"].map((name) => `${env.HOME}/.docker/${name}/docker.sock`),
];

const inUrl = (url: string) => /^unix:\/\/(.+)/.exec(url)?.slice(1) ?? [];
const inBusAddress = (address: string) =>
  Array.from(address.matchAll(/[:,]path=([^,;]+)/g), ([, path = ""]) =>
    process.getBuiltinModule("node:querystring").unescape(path),
  );

const VARIABLES: Record<string, (value: string) => string[]> = {
  DOCKER_HOST: inUrl,
  CONTAINER_HOST: inUrl,
  DBUS_SESSION_BUS_ADDRESS: inBusAddress,
  DBUS_SYSTEM_BUS_ADDRESS: inBusAddress,
  XDG_RUNTIME_DIR: inRuntimeFolder,
  SSH_AUTH_SOCK: (path) => [path],
};

/** The sockets that the environment names. To pass a variable through is to ask for its socket. */
export const namedSockets = (env: Env, passedThrough: readonly string[]): string[] =>
  Object.entries(VARIABLES)
    .flatMap(([name, pathsIn]) => (env[name] && !passedThrough.includes(name) ? pathsIn(env[name]) : []))
    .filter((path) => isAbsolute(path));

/** Older desktops put a bus at an address with no path, which no mount can cover. */
export const abstractBus = (passedThrough: readonly string[]): string | undefined =>
  ["DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"]
    .flatMap((name) => (passedThrough.includes(name) ? [] : (process.env[name] ?? [])))
    .find((address) => /[:,]abstract=/.test(address));

/** Whether this user could connect to it. Decided without connecting, which can start the service. */
export function isOpenSocket(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isSocket()) return false;
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
