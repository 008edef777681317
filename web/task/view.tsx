import { useEffect, useState } from "preact/hooks";
import type { Task, TaskDetail } from "../../src/doors/dashboard/shapes.ts";
import { plain } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { Problem } from "../ui/badges.tsx";
import { Composer, hasEnded } from "./actions.tsx";
import { Changes } from "./changes.tsx";
import { CostPanel } from "./cost.tsx";
import { Header } from "./header.tsx";
import { Panel, scrollBox } from "./parts.tsx";
import { ReportPanel } from "./report.tsx";
import { useSteps } from "./steps.ts";
import { Timeline } from "./timeline.tsx";
import { Transcript } from "./transcript.tsx";
import "./task.css";

const pathOf = (id: string) => `/tasks/${encodeURIComponent(id)}`;

const Result = ({ task: { result, truncated } }: { task: Task }) =>
  result ? (
    <Panel title="Result" aside={truncated && "Incomplete"}>
      <div class="task-scroll task-text task-result" {...scrollBox("The answer")}>
        {plain(result).trim()}
      </div>
    </Panel>
  ) : null;

function Loaded({ task, brief, error }: TaskDetail & { error?: string }) {
  const id = task.task_id;
  const path = pathOf(id);
  const transcript = useSteps(id);
  return (
    <div class="stack">
      <Header task={task} path={path} />
      <Problem error={error} />
      <Timeline path={path} id={id} isLive={!hasEnded(task)} />
      <div class="task-columns">
        <div class="stack">
          <Result task={task} />
          <ReportPanel report={task.report} brief={brief} steps={transcript.steps} />
          <Changes path={path} id={id} hasWorktree={task.worktree !== null} />
          <CostPanel cost={task.cost} />
        </div>
        <div class={hasEnded(task) ? "task-talk" : "task-talk live"}>
          <Transcript {...transcript} />
          <Composer task={task} path={path} />
        </div>
      </div>
    </div>
  );
}

export function TaskView({ id }: { id: string }) {
  const [wholeId, setWholeId] = useState<string>();
  // Changes name whole ids, and `id` may be only the start of one. A runner's death is no change, hence the polling.
  const taskId = wholeId?.startsWith(id) ? wholeId : id;
  const { value, error } = useLive<TaskDetail>(pathOf(id), { taskId, everyMs: 5000 });
  useEffect(() => setWholeId(value?.task.task_id), [value?.task.task_id]);
  if (value) return <Loaded key={value.task.task_id} {...value} error={error} />;
  if (!error) return <p class="muted">Loading…</p>;
  return (
    <div class="stack">
      <h1>This task cannot be shown</h1>
      <Problem error={plain(error)} />
      <a class="task-link" href="#/">
        Back to all tasks
      </a>
    </div>
  );
}
