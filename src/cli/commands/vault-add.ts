import { basename, parse } from "node:path";
import { readTextFile } from "../../config/index.ts";
import { LIMITS } from "../../core/limits.ts";
import { plain } from "../../core/text.ts";
import { addBrief } from "../../doors/vault/index.ts";
import { isBriefPath } from "../brief-path.ts";
import { defineCommand } from "../command.ts";
import { textOf } from "../stdin.ts";

export const command = defineCommand({
  arguments: ["DIR", "GOAL|FILE|-"],
  options: { name: { value: "NAME", help: "The brief's name (default: the file's, or the date and title)" } },
  examples: ["depute vault add ~/vault brief.md"],
  async run([dir, brief], { name }, { show }) {
    const isFile = isBriefPath(brief);
    const text = isFile ? readTextFile(brief, { what: "brief", maxBytes: LIMITS.briefBytes }) : await textOf(brief);
    const path = await addBrief(dir, { text, name: name ?? (isFile ? parse(brief).name : undefined) });
    await show({ name: basename(path, ".md"), path }, () => plain(path));
  },
});
