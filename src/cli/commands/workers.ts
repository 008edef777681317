import type { Settings } from "../../config/index.ts";
import { isInstalled, type WorkerEntry, workerEntries } from "../../library/workers.ts";
import { defineCommand } from "../command.ts";
import { columns } from "../format.ts";
import { settingsOf } from "../globals.ts";

const HEADINGS = ["WORKER", "TYPE", "STATE", "RESUME", "STEER", "EVIDENCE", "COST", "RUNS"];

/** `maybe` is up to the agent, and shows only once it runs. */
const ABILITIES = {
  acp: { resume: "maybe", steer: "next turn", evidence: "yes", cost: "maybe" },
  command: { resume: "yes", steer: "next turn", evidence: "maybe", cost: "maybe" },
  gateway: { resume: "maybe", steer: "next turn", evidence: "maybe", cost: "maybe" },
  bridge: { resume: "yes", steer: "next turn", evidence: "yes", cost: "maybe" },
};

function whereabouts(settings: Settings, name: string, entry: WorkerEntry) {
  if ("args" in entry) {
    const command = "command" in entry ? entry.command : name;
    const ready = isInstalled(settings, command);
    // Arguments in the configuration may hold a key.
    const runs = "command" in entry ? command : [command, ...entry.args].join(" ");
    return { ready, state: ready ? "installed" : "not installed", runs };
  }
  const url = "url" in entry ? entry.url : settings.env.HERMES_MCP_URL;
  if (!url) return { ready: false, state: "no address", runs: "$HERMES_MCP_URL" };
  const key = "api_key_env" in entry ? entry.api_key_env : "token_env" in entry ? entry.token_env : undefined;
  const ready = !key || Boolean(settings.env[key]);
  return { ready, state: ready ? "configured" : `needs ${key}`, runs: url.replace(/(?<=\/\/)[^/]*@|\?.*/g, "") };
}

export const command = defineCommand({
  arguments: [],
  options: {},
  examples: ["depute workers", "depute workers --json"],
  async run(_, options, { show }) {
    const settings = await settingsOf(options);
    const workers = [...workerEntries(settings)].map(([name, entry]) => ({
      name,
      type: entry.type,
      preset: !Object.hasOwn(settings.config.workers, name),
      ...whereabouts(settings, name, entry),
      ...ABILITIES[entry.type],
      ...("state" in entry && { evidence: "yes" }),
    }));
    const rows = workers.map((w) => [w.name, w.type, w.state, w.resume, w.steer, w.evidence, w.cost, w.runs]);
    await show(workers, () => columns([HEADINGS, ...rows]));
  },
});
