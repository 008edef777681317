import { plain } from "../../core/text.ts";
import { initVault } from "../../doors/vault/files.ts";
import { defineCommand } from "../command.ts";
import { vaultFolder } from "./vault-shared.ts";

export const command = defineCommand({
  arguments: ["[DIR]"],
  options: {},
  examples: ["depute vault init ~/vault"],
  async run([dir], _, context) {
    const path = await vaultFolder(dir, context);
    await initVault(path);
    await context.show({ path }, () => plain(`Briefs go in ${path}/tasks, and reports appear in ${path}/reports.`));
  },
});
