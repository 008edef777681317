import { resolve } from "node:path";
import { loadSettings } from "../config/index.ts";
import { hostName } from "../host/host-name.ts";
import { openStore } from "../store/open.ts";
import { createCronjob } from "../tools/cronjob.ts";
import { createDelegateTask } from "../tools/delegate-task.ts";
import { createExecuteCode } from "../tools/execute-code.ts";
import { patch } from "../tools/patch.ts";
import { processTool } from "../tools/process.ts";
import { readFile } from "../tools/read-file.ts";
import { searchFiles } from "../tools/search-files.ts";
import { terminal } from "../tools/terminal.ts";
import { writeFile } from "../tools/write-file.ts";
import type { Depute } from "./api.ts";
import { Client } from "./client.ts";
import { growingMask } from "./masking.ts";
import { withoutBlockedServers } from "./mcp/grants.ts";
import { McpShelf } from "./mcp/shelf.ts";
import { modelShelf } from "./model-shelf.ts";
import type { OpenOptions } from "./options.ts";
import { outwardTools } from "./outward-tools.ts";
import type { Setup } from "./setup.ts";
import { childSpecs } from "./specs/child.ts";
import { Toolbox } from "./toolbox.ts";
import { workerShelf } from "./workers.ts";

/** Opens a home's journal. It needs no model until a task is submitted, and runs nothing that it is not asked to. */
export async function openDepute(options: OpenOptions = {}): Promise<Depute> {
  const setup = await prepare(options);
  return new Client(setup, await openStore(setup.settings, hostName(setup.settings.env)));
}

export async function prepare(options: OpenOptions): Promise<Setup> {
  const { home, profile, config, env = process.env, tools = [], model, onClarify } = options;
  const settings = await loadSettings({ home, profile, config, env });
  const { mask, learnFrom } = growingMask(settings.secrets);
  const delegateTask = createDelegateTask({
    maxConcurrent: settings.config.delegation.max_concurrent_children,
    models: Object.keys(settings.config.models),
    workers: [...Object.keys(settings.config.workers), ...(options.workers ?? []).map(({ name }) => name)],
    childSpecs: async (parent, requests, background) =>
      (await childSpecs(setup, parent, requests, background)).map((child) => withoutBlockedServers(setup, child)),
    changesFiles: (spec) => setup.toolbox.get(spec.tools).some(({ readOnly }) => !readOnly),
  });
  const { timeout, max_tool_calls } = settings.config.code_execution;
  const builtIn = [
    ...[terminal, processTool, readFile, writeFile, patch, searchFiles, delegateTask],
    createExecuteCode({ timeoutSeconds: timeout, maxToolCalls: max_tool_calls }),
    ...outwardTools(settings, { onClarify }),
    createCronjob(async (call, context) => (await import("./cron/tool-actions.ts")).actOnJobs(settings, call, context)),
  ];
  const cwd = resolve(options.cwd ?? ".");
  const notify = options.onNotice ?? (() => {});
  const setup: Setup = {
    settings,
    mask,
    learnSecretsOf: learnFrom,
    cwd,
    toolbox: new Toolbox(builtIn, tools, new McpShelf({ settings, cwd, mask, notify, custom: tools })),
    modelNamed: modelShelf(settings, mask, model),
    workerNamed: workerShelf(settings, mask, options.workers),
    notify,
    isFromHomeAlone: !config && !model && tools.length === 0 && !options.workers?.length,
  };
  return setup;
}
