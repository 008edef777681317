import { listProfiles } from "../../doors/server/profiles.ts";
import { findServer } from "../../doors/server/record.ts";
import { defineCommand } from "../command.ts";
import { columns } from "../format.ts";
import { settingsOf } from "../globals.ts";

export const command = defineCommand({
  arguments: [],
  options: {},
  examples: ["depute profile list"],
  async run(_, options, { show }) {
    const profiles = listProfiles((await settingsOf(options)).rootHome).map((profile) => {
      const server = findServer(profile.home);
      return { ...profile, running: server !== undefined, url: server?.url ?? null };
    });
    const rows = profiles.map(({ name, port, url, home }) => [name, String(port ?? "?"), url ?? "stopped", home]);
    await show(profiles, () => columns([["PROFILE", "PORT", "SERVER", "HOME"], ...rows]));
  },
});
