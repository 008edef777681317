import widthOf from "string-width";
import { plain } from "../../core/text.ts";
import { drawFrame } from "../progress/frame.ts";
import type { Chat } from "./chat.ts";
import type { Size } from "./screen.ts";

/** The end of a text, in at most `rows` rows. A terminal cannot redraw what has scrolled off it. */
export function tail(text: string, { columns, rows }: Size): string[] {
  if (rows < 1) return [];
  const lines = plain(text.slice(-columns * rows))
    .replaceAll("\t", "    ")
    .trimEnd()
    .split("\n");
  const shown: string[] = [];
  let room = rows;
  for (const line of lines.reverse()) {
    const height = Math.floor(widthOf(line) / (columns - 1)) + 1;
    if (height > room) {
      // Half as many characters fit even if every one is wide.
      if (room > 0) shown.unshift([...line].slice(-Math.floor((room * (columns - 2)) / 2)).join(""));
      break;
    }
    shown.unshift(line);
    room -= height;
  }
  return shown;
}

/** The reply being written, then the tree of agents. */
export function drawActivity({ turn, turns }: Chat, size: Size): string {
  if (turns.length === 0) return "";
  const agents = turns.map(({ agent }) => agent);
  const frame = drawFrame(agents, { ...size, rows: Math.min(size.rows, 14) }, Date.now()).split("\n");
  const draft = turn?.draft.trim() ? tail(turn.draft, { ...size, rows: size.rows - frame.length - 2 }) : [];
  return [...(draft.length > 0 ? ["", ...draft, ""] : []), ...frame].join("\n");
}
