import { onTestFinished } from "vitest";
import { createMask } from "../../src/core/secrets.ts";
import { grantsFor, openWorkspace } from "../../src/host/workspace.ts";
import { scratch } from "./scratch.ts";

/** A real workspace on scratch folders. `grants` is laid over the request to `grantsFor`, and `env` over the user's. */
export function toolWorld({ files = {}, git = false, grants = {}, env = {}, secrets = [], folders } = {}) {
  const place = folders ?? scratch({ files, git });
  const { home } = place;
  const fullEnv = { ...place.env, ...env };
  const granted = grantsFor({ cwd: place.dir, home, env: fullEnv, ...grants }).grants;
  const notices = [];
  const notify = (text) => void notices.push(text);
  const workspace = openWorkspace({ home, homes: [home], sessionId: "session", grants: granted, env: fullEnv, notify });
  const history = { since: Date.now(), versions: new Map(), commands: [] };
  const seen = [];
  let calls = 0;
  onTestFinished(async () => (await import("../../src/host/command.ts")).endProcesses(workspace));

  /** The context of one new call. */
  const context = (overrides = {}) => ({
    taskId: "task",
    callKey: `call-${++calls}`,
    signal: new AbortController().signal,
    released: new AbortController().signal,
    workspace,
    files: history,
    mask: createMask(secrets),
    sawFile(path, version, access) {
      history.versions.set(path, version);
      seen.push({ path, version, access });
    },
    progress() {},
    ...overrides,
  });
  const call = (tool, input, overrides) => tool.call(input, context(overrides));
  return { ...place, grants: granted, workspace, history, seen, notices, context, call };
}
