import { createProfile } from "../../doors/server/profiles.ts";
import { defineCommand } from "../command.ts";
import { settingsOf } from "../globals.ts";
import { note } from "../output.ts";

export const command = defineCommand({
  arguments: ["NAME"],
  options: { clone: { help: "Copy this profile's config.yaml, SOUL.md and .env, but for API_SERVER_*" } },
  examples: ["depute profile create coder --clone"],
  async run([name], options, { show }) {
    const settings = await settingsOf(options);
    const profile = await createProfile(settings, name, { clone: options.clone });
    await show(profile, () => `Created ${profile.home}, with port ${profile.port} and a key in its .env`);
    if (process.env.API_SERVER_PORT) note("API_SERVER_PORT is set in this environment, and wins over that port.");
    note(`Next: depute -p ${name} ${options.clone ? "gateway start" : "init"}`);
  },
});
