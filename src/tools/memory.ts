import { join } from "node:path";
import { readHomeFile, type Settings } from "../config/index.ts";
import * as z from "../core/schema.ts";
import { defineTool } from "./define.ts";
import { changeEntries, parseEntries, SEPARATOR } from "./memory-entries.ts";

const STORES = {
  memory: { file: "MEMORY.md", limit: "memory_char_limit", heading: "Your notes from earlier sessions" },
  user: { file: "USER.md", limit: "user_char_limit", heading: "What you know about the user" },
} as const;

const readEntries = (path: string) => parseEntries(readHomeFile(path, "memory file"));
const sizeOf = (entries: readonly string[]) => [...entries.join(SEPARATOR)].length;

/** What a home remembers, as a part of a system prompt. Empty when there is nothing. */
export function memoryFor(home: string): string {
  return Object.values(STORES)
    .flatMap(({ file, heading }) => {
      const entries = readEntries(join(home, "memories", file));
      return entries.length > 0 ? `## ${heading}\n\n${entries.join(SEPARATOR)}` : [];
    })
    .join("\n\n");
}

function input() {
  const action = z.enum(["add", "replace", "remove"]);
  const texts = { content: z.optional(z.string()), old_text: z.optional(z.string()) };
  return z.object({
    target: z.enum(["memory", "user"]),
    action: z.optional(action),
    ...texts,
    operations: z.optional(z.array(z.object({ action, ...texts }))),
  });
}

export function createMemory({ home, config }: Settings) {
  return defineTool({
    name: "memory",
    toolset: "memory",
    description:
      "Keep a short, lasting fact for later sessions: target user for who the user is, memory for the rest. Not for " +
      "task progress. old_text is a unique part of the entry to replace (whole) or remove. operations apply together.",
    input,
    async run({ target, operations = [], ...single }, { mask }) {
      const { rewriteLocked } = await import("./memory-file.ts");
      const changes = [...(single.action || operations.length === 0 ? [single] : []), ...operations];
      const masked = changes.map((change) => ({ ...change, content: change.content && mask(change.content) }));
      const path = join(home, "memories", STORES[target].file);
      const limit = config.memory[STORES[target].limit];
      const summary = (entries: readonly string[]) => ({
        target,
        usage: `${sizeOf(entries)}/${limit} chars`,
        entry_count: entries.length,
      });

      return rewriteLocked(path, (save) => {
        const before = readEntries(path);
        const refusal = (error: string) => ({ success: false, error, ...summary(before), current_entries: before });
        const after = changeEntries(before, masked);
        if (typeof after === "string") return refusal(after);
        // A file that was edited past its limit may still shrink.
        if (sizeOf(after) > Math.max(limit, sizeOf(before))) {
          return refusal(`That would take ${sizeOf(after)} of ${limit} characters. Shorten or remove entries too.`);
        }
        save(after.join(SEPARATOR));
        return { success: true, ...summary(after) };
      });
    },
  });
}
