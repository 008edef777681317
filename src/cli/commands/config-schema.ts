import { configJsonSchema } from "../../config/json-schema.ts";
import { defineCommand } from "../command.ts";

export const command = defineCommand({
  arguments: [],
  options: {},
  examples: ["depute config schema > config.schema.json"],
  async run(_, __, { show }) {
    const schema = configJsonSchema();
    await show(schema, () => JSON.stringify(schema, null, 2));
  },
});
