import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Task } from "../../src/doors/dashboard/shapes.ts";
import { dollars, duration, oneLine, plain, shortId, tokens } from "../lib/format.ts";
import { Status, Verdict } from "../ui/badges.tsx";
import { When } from "../ui/page.tsx";
import { Controls } from "./actions.tsx";
import { counted, IdLink } from "./parts.tsx";

const Fact = ({ name, children }: { name: string; children: ComponentChildren }) => (
  <div>
    <dt>{name}</dt>
    <dd>{children}</dd>
  </div>
);

function Elapsed({ from, to }: { from: string; to: string | null }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    if (to) return;
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [to]);
  return <>{duration((to ? Date.parse(to) : now) - Date.parse(from))}</>;
}

export function Header({ task, path }: { task: Task; path: string }) {
  const { cost, report, worktree } = task;
  return (
    <div class="task-head">
      <div>
        <p class="muted task-text">
          <a href="#/">Tasks</a> / <code title={task.task_id}>{shortId(task.task_id)}</code>
        </p>
        <h1>{oneLine(task.title, 300)}</h1>
      </div>
      <Controls task={task} path={path} />
      <dl class="task-facts">
        <Fact name="Status">
          <Status task={task} />
        </Fact>
        <Fact name="Verdict">
          <Verdict value={report?.confidence} />
          {task.loops > 0 && <span class="muted"> after {counted(task.loops, "correction")}</span>}
        </Fact>
        <Fact name="Submitted">
          <When at={task.created_at} />
          <span class="muted"> by {oneLine(task.door)}</span>
        </Fact>
        {task.started_at && (
          <Fact name="Time">
            <Elapsed from={task.started_at} to={task.ended_at} />
          </Fact>
        )}
        {cost.perModelBreakdown.length > 0 && (
          <Fact name="Cost">
            {dollars(cost.estimatedUsd)} <span class="muted">· {tokens(cost.totalTokens)} tokens</span>
          </Fact>
        )}
        {task.parent_task_id && (
          <Fact name="Parent">
            <IdLink id={task.parent_task_id} />
          </Fact>
        )}
        {task.follows_task_id && (
          <Fact name="Follows">
            <IdLink id={task.follows_task_id} />
          </Fact>
        )}
        <Fact name={worktree ? "Branch" : "Folder"}>
          <code>{plain(worktree?.branch ?? task.cwd)}</code>
        </Fact>
      </dl>
      {task.error && <p class="task-notice task-text bad">{plain(task.error)}</p>}
      {task.orphaned && <p class="task-notice warn">No runner has this task. Resume it to go on from its last step.</p>}
      {report?.escalated && (
        <p class="task-notice warn">Its checks still fail, and it has no corrections left. It needs a person.</p>
      )}
    </div>
  );
}
