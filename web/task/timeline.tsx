import { useCallback } from "preact/hooks";
import type { Tree } from "../../src/doors/dashboard/shapes.ts";
import { duration, oneLine } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { taskLink } from "../lib/route.ts";
import { Problem, type Tone, Verdict } from "../ui/badges.tsx";
import { counted, LongList, Panel, scrollBox } from "./parts.tsx";

type Node = Tree["nodes"][number];

const TICKS = [0, 0.25, 0.5, 0.75, 1];
const MARKS = ["crash", "resume", "correction", "steer"] as const;

function toneOf({ status, confidence }: Node): Tone {
  if (status === "running") return "busy";
  if (status === "failed" || confidence === "FEEDBACK") return "bad";
  if (confidence === "PERFECT" || confidence === "VERIFIED") return "good";
  return status === "interrupted" || confidence ? "warn" : "quiet";
}

function Lane({ node, from, to }: { node: Node; from: number; to: number }) {
  const percent = (ms: number) => `${(100 * ms) / Math.max(1, to - from)}%`;
  const span = (start: number, end: number) => ({ left: percent(start - from), width: percent(end - start) });
  const { created, started, marks } = node;
  const ended = node.ended ?? to;
  const story = [node.status, ...marks.map(({ kind, at }) => `${kind} at ${duration(at - from)}`)].join(", ");
  return (
    <div class={`task-lane ${toneOf(node)}`}>
      <a class="clip" href={taskLink(node.task_id)} style={{ paddingLeft: `${node.depth * 14}px` }}>
        {oneLine(node.title)}
      </a>
      <div class="task-track" role="img" aria-label={story} title={story}>
        <i class="task-wait" style={span(created, started ?? ended)} />
        {started !== null && <i class="task-bar" style={span(started, ended)} />}
        {marks.map(({ kind, at }, index) => (
          <i key={index} class={`task-mark ${kind}`} style={{ left: percent(at - from) }} />
        ))}
      </div>
      <span class="number muted">{started === null ? "" : duration(ended - started)}</span>
      <span class="number wide-only">
        {node.confidence ? <Verdict value={node.confidence} /> : <span class="muted">{node.status}</span>}
      </span>
    </div>
  );
}

export function Timeline({ path, id, isLive }: { path: string; id: string; isLive: boolean }) {
  const { value, error } = useLive<Tree>(`${path}/tree`, {
    taskId: id,
    pauseMs: 150,
    everyMs: isLive ? 1000 : undefined,
  });
  const { nodes = [], now = 0 } = value ?? {};
  const from = nodes[0]?.created ?? 0;
  const to = nodes.reduce((last, { ended }) => Math.max(last, ended ?? now), from);
  const row = useCallback((node: Node) => <Lane key={node.task_id} node={node} from={from} to={to} />, [from, to]);
  const legend = MARKS.filter((kind) => nodes.some(({ marks }) => marks.some((mark) => mark.kind === kind))).map(
    (kind) => (
      <span key={kind} class="task-legend">
        <i class={`task-mark ${kind}`} />
        {kind}
      </span>
    ),
  );
  const tickText = (ms: number) => (to - from < 1000 ? `${Math.round(ms)}ms` : duration(ms));
  return (
    <Panel title="Timeline" aside={[legend, nodes.length > 1 && counted(nodes.length, "task")]}>
      <Problem error={error} />
      <div class="task-scroll task-lanes" {...scrollBox("Tasks of the tree")}>
        <div class="task-lane task-axis" aria-hidden="true">
          <div>
            {TICKS.map((share) => (
              <span key={share} class={share % 0.5 ? "wide-only" : undefined}>
                {tickText(share * (to - from))}
              </span>
            ))}
          </div>
        </div>
        <LongList items={nodes} row={row} rowPx={28} />
      </div>
    </Panel>
  );
}
