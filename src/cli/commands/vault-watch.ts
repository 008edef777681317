import { defineCommand } from "../command.ts";
import { workVault } from "./vault-shared.ts";

export const command = defineCommand({
  arguments: ["[DIR]"],
  options: {},
  examples: ["depute vault watch ~/vault"],
  run: ([dir], options, context) => workVault(dir, { ...options, watch: true }, context),
});
