import { type Group, row } from "../row.ts";

export const setup: Group = {
  title: "Set-up",
  rows: [row("init", "Write a config.yaml", () => import("../commands/init.ts"))],
};
