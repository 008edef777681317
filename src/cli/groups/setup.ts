import { type Group, row } from "../row.ts";

export const setup: Group = {
  title: "Set-up",
  rows: [
    row("init", "Write a config.yaml", () => import("../commands/init.ts")),
    row("doctor", "Find what is wrong, and how to fix it", () => import("../commands/doctor.ts")),
    row("config schema", "Print the JSON Schema of config.yaml", () => import("../commands/config-schema.ts")),
    row("completion", "Print a shell's tab-completion script", () => import("../commands/completion.ts")),
    row("profile create", "Make a home with its own port and key", () => import("../commands/profile-create.ts")),
    row("profile list", "List the profiles and their servers", () => import("../commands/profile-list.ts")),
  ],
};
