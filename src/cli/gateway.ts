import type { Settings } from "../config/index.ts";
import { answers, startInBackground } from "../doors/server/control.ts";
import { logPathOf, type ServerRecord } from "../doors/server/record.ts";
import type { Options } from "./command.ts";

export const SERVER_OPTIONS = {
  cwd: { value: "DIR", help: "The folder that tasks work in (default: this one)" },
} as const satisfies Options;

export const REPLACE = {
  replace: { help: "First stop this profile's own server, if it runs" },
} as const satisfies Options;

/** Runs this same program's `serve` in the background. */
export const launchServer = (settings: Settings, cwd: string, sandbox: false | undefined) =>
  startInBackground(settings, [
    ...process.argv.slice(1, 2),
    ...["serve", "--profile", settings.profile, "--cwd", cwd],
    ...(sandbox === false ? ["--no-sandbox"] : []),
  ]);

/** What the gateway commands print under `--json`. */
export const statusOf = async ({ profile, home }: Settings, server: ServerRecord | undefined) => ({
  profile,
  running: server !== undefined,
  healthy: server !== undefined && (await answers(server.url)),
  pid: server?.pid ?? null,
  url: server?.url ?? null,
  port: server?.port ?? null,
  cwd: server?.cwd ?? null,
  started_at: server?.started_at ?? null,
  log: logPathOf(home),
});

export const whereIs = ({ url, pid, cwd }: ServerRecord) => `at ${url} (pid ${pid}), working in ${cwd}`;
