import { defineCommand } from "../command.ts";
import { workVault } from "./vault-shared.ts";

export const command = defineCommand({
  arguments: ["[DIR]"],
  options: {},
  examples: ["depute vault run ~/vault"],
  run: ([dir], options, context) => workVault(dir, options, context),
});
