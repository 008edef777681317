import { plain } from "../../core/text.ts";
import { initVault } from "../../doors/vault/files.ts";
import { defineCommand } from "../command.ts";
import { vaultFolder } from "./vault-shared.ts";

export const command = defineCommand({
  arguments: ["[DIR]"],
  options: {},
  examples: ["depute vault init ~/vault"],
  async run([dir], options, { show }) {
    const path = await vaultFolder(dir, options);
    await initVault(path);
    await show({ path }, () => plain(`Briefs go in ${path}/tasks, and reports appear in ${path}/reports.`));
  },
});
