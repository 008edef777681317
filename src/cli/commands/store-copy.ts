import { hostName } from "../../host/host-name.ts";
import { isAlive } from "../../host/identity.ts";
import { copyStore } from "../../store/copy.ts";
import { defineCommand, usageError } from "../command.ts";
import { count } from "../format.ts";
import { settingsOf } from "../globals.ts";

export const command = defineCommand({
  arguments: [],
  options: { to: { value: "URL", help: "The PostgreSQL database to copy to. By default, store.url" } },
  examples: ["depute store copy", "depute store copy --to postgres://depute@localhost/depute"],
  async run(_, { profile, to }, { show, hint }) {
    const { home, config, env } = await settingsOf({ profile });
    const url = to ?? config.store.url;
    if (!url) throw usageError("There is nowhere to copy to. Set store.url in config.yaml, or pass --to URL.");
    const copied = await copyStore({ home, url, host: hostName(env), isAlive });
    const { tasks, events, records, unfinished } = copied;
    await show(copied, () =>
      [
        `Copied ${count(tasks, "task")}, ${count(events, "event")} and ${count(records, "record")}.`,
        ...(url === config.store.url
          ? []
          : ["Set store.url in config.yaml to that database before you run more tasks."]),
        ...(unfinished > 0 ? [`To go on with ${count(unfinished, "unfinished task")}, run: ${hint("worker")}`] : []),
      ].join("\n"),
    );
  },
});
