import { useMemo, useState } from "preact/hooks";
import type { Diff } from "../../src/doors/dashboard/shapes.ts";
import { plain } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { Empty, Problem } from "../ui/badges.tsx";
import { counted, LongList, Panel, scrollBox } from "./parts.tsx";

/** A longer diff starts with its files folded. */
const OPEN_UP_TO_CHARS = 20_000;
/** Each diff reads the whole folder, so a busy task's is not fetched at every step. */
const PAUSE_MS = 2000;
const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed", "@": "muted" };

function filesOf(diff: string) {
  const parts = plain(diff).split(/^diff --git /m);
  return parts.filter(Boolean).map((part) => {
    const [heading = "", ...rest] = part.replace(/\n$/, "").split("\n");
    const firstHunk = rest.findIndex((line) => line.startsWith("@@"));
    const name = /^a\/(.+) b\/\1$/.exec(heading)?.[1] ?? heading;
    return { name, lines: rest.slice(Math.max(0, firstHunk)) };
  });
}

const lineRow = (line: string) => <pre class={LINE_CLASSES[line.charAt(0)]}>{line || " "}</pre>;

function File({ name, lines, startsOpen }: { name: string; lines: readonly string[]; startsOpen: boolean }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const count = (sign: string) => lines.filter((line) => line.startsWith(sign)).length;
  return (
    <details class="task-fold" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="task-summary">
        <code class="clip">{name}</code>
        <span class="task-toned good">+{count("+")}</span>
        <span class="task-toned bad">−{count("-")}</span>
      </summary>
      {isOpen && (
        <div class="task-scroll task-diff" {...scrollBox(`Diff of ${name}`)}>
          <LongList items={lines} row={lineRow} rowPx={19} />
        </div>
      )}
    </details>
  );
}

export function Changes({ path, id, hasWorktree }: { path: string; id: string; hasWorktree: boolean }) {
  const { value, error } = useLive<Diff>(`${path}/diff`, { taskId: id, pauseMs: PAUSE_MS });
  const diff = value?.diff;
  const files = useMemo(() => {
    const startsOpen = (diff ?? "").length <= OPEN_UP_TO_CHARS;
    return filesOf(diff ?? "").map((file) => <File key={file.name} {...file} startsOpen={startsOpen} />);
  }, [diff]);
  const scope = hasWorktree ? "" : " · as they are now, against the task's start";
  return (
    <Panel title="Diff" aside={files.length > 0 && `${counted(files.length, "file")}${scope}`}>
      <Problem error={error} />
      {files}
      {diff === "" && <Empty title="No changes">What the task writes shows here.</Empty>}
    </Panel>
  );
}
