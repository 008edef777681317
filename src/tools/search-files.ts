import * as z from "../core/schema.ts";
import { defineTool } from "./define.ts";

export const searchFiles = defineTool({
  name: "search_files",
  toolset: "file",
  readOnly: true,
  description:
    "Search under path, skipping ignored files. target content (default): pattern is a regex; file_glob narrows " +
    "the files; context adds nearby lines. target files: pattern is a glob such as *.py, or * to list all. " +
    "Returns 50 results; page with limit and offset.",
  input: () =>
    z.object({
      pattern: z.string(),
      target: z.optional(z.enum(["content", "files"])),
      path: z.optional(z.string()),
      file_glob: z.optional(z.string()),
      output_mode: z.optional(z.enum(["content", "files_only", "count"])),
      context: z.optional(z.int()),
      limit: z.optional(z.int()),
      offset: z.optional(z.int()),
    }),
  run: async (query, context) => (await import("./files/ripgrep.ts")).search(query, context),
});
