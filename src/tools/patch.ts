import { invalidInput } from "../core/errors.ts";
import * as z from "../core/schema.ts";
import { defineTool } from "./define.ts";

export const patch = defineTool({
  name: "patch",
  toolset: "file",
  afterCrash: "adopt",
  description:
    "Edit files; all edits apply or none. mode replace (default): in path, swap old_string for new_string. " +
    "old_string must match exactly, indentation too, and only once unless replace_all. " +
    "mode patch, for many edits: patch is\n" +
    "*** Begin Patch\n*** Update File: a.py\n@@ def f():\n context\n-old\n+new\n" +
    "*** Add File: b.py\n+line\n*** Delete File: c.py\n*** End Patch",
  input: () =>
    z.object({
      mode: z.optional(z.enum(["replace", "patch"])),
      path: z.optional(z.string()),
      old_string: z.optional(z.string()),
      new_string: z.optional(z.string()),
      replace_all: z.optional(z.boolean()),
      patch: z.optional(z.string()),
    }),
  async run({ path, old_string, new_string, replace_all = false, patch, mode }, context) {
    const [{ commitOnce }, { Draft }] = await Promise.all([import("./files/commit.ts"), import("./files/draft.ts")]);
    return commitOnce(context, async () => {
      const draft = new Draft(context);
      if (patch && (mode === "patch" || !old_string)) draft.applyPatch(patch);
      else if (path && old_string !== undefined && new_string !== undefined) {
        draft.replace(path, old_string, new_string, replace_all);
      } else throw invalidInput('Give path, old_string and new_string; or mode "patch" and patch.');
      return draft.finish();
    });
  },
});
