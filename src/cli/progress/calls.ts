import type { ToolCall } from "../../core/message.ts";
import { oneLine } from "../../core/text.ts";
import { count } from "../format.ts";

/** The arguments that say most about a call, best first. */
const TELLING = ["command", "pattern", "path", "goal", "query", "action"];

/** A call in a few words: `terminal npm test`. */
export function describeCall({ name, arguments: text }: ToolCall): string {
  const args: Record<string, unknown> = JSON.parse(text);
  const subject = Array.isArray(args.tasks)
    ? count(args.tasks.length, "task")
    : TELLING.map((key) => args[key]).find((value) => typeof value === "string");
  return oneLine(`${name} ${subject ?? ""}`);
}
