import { oneLine } from "../../core/text.ts";
import type { TreeEvent } from "../../library/api.ts";
import { note } from "../output.ts";

/** Quotes are escaped in a file's text and a command's output, so only a tool's own error matches. */
const REFUSED_WRITE = /"error":"The sandbox does not allow writing to ([^"]+?)\. Work in/;

const MOST_NOTES = 3;

/** Tells the user of writes that only they can allow, since an agent may not pass the refusal on. */
export function refusalNoter(): (event: TreeEvent) => void {
  const noted = new Set<string>();
  return (event) => {
    if (event.type !== "tool.finished" || noted.size === MOST_NOTES) return;
    const path = REFUSED_WRITE.exec(event.output)?.[1];
    if (!path || noted.has(path)) return;
    noted.add(path);
    note(`The sandbox refused a write to ${oneLine(path, 200)}. To allow one, start the task with --writable DIR.`);
  };
}
