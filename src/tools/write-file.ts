import * as z from "../core/schema.ts";
import { defineTool } from "./define.ts";

export const writeFile = defineTool({
  name: "write_file",
  toolset: "file",
  afterCrash: "adopt",
  description: "Create a file, or replace all of its content. Makes missing folders. To change a part, use patch.",
  input: () => z.object({ path: z.string(), content: z.string() }),
  run: async ({ path, content }, context) => (await import("./files/write.ts")).write(path, content, context),
});
