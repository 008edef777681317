import { oneLine } from "../../core/text.ts";
import { type BriefStatus, vaultStatus } from "../../doors/vault/scan.ts";
import { defineCommand } from "../command.ts";
import { columns } from "../format.ts";
import { settingsOf } from "../globals.ts";
import { vaultFolder } from "./vault-shared.ts";

const rowOf = ({ name, state, overdue, confidence, title }: BriefStatus) => [
  oneLine(name),
  overdue ? `${state}, overdue` : state,
  oneLine(confidence ?? "-"),
  oneLine(title, 60),
];

export const command = defineCommand({
  arguments: ["[DIR]"],
  options: {},
  examples: ["depute vault status ~/vault"],
  async run([dir], options, { show }) {
    const { timezone } = (await settingsOf(options)).config;
    const briefs = await vaultStatus(await vaultFolder(dir, options), timezone);
    await show(briefs, () => columns([["BRIEF", "STATE", "GRADE", "TITLE"], ...briefs.map(rowOf)]));
  },
});
