import { useEffect, useRef, useState } from "preact/hooks";
import type { TaskPage, TaskSummary } from "../../src/doors/dashboard/shapes.ts";
import { dollars, duration, oneLine, shortId, tokens } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { linkWith } from "../lib/route.ts";
import { Empty, Status, Verdict } from "../ui/badges.tsx";
import { Page, SLOWLY, TaskLink, When } from "../ui/page.tsx";
import { NeedsAPerson } from "./attention.tsx";

const CHOICES = [
  { name: "status", label: "Status", values: ["pending", "running", "completed", "failed", "interrupted"] },
  { name: "confidence", label: "Verdict", values: ["PERFECT", "VERIFIED", "PARTIAL", "FEEDBACK", "FAILED"] },
  { name: "door", label: "Door", values: ["cli", "library", "dashboard", "gateway", "bridge", "mcp", "vault", "cron"] },
];
const TYPING_PAUSE_MS = 150;

/** A new filter starts from the first page, and adds nothing to the history. */
const filterBy = (name: string, value: string) => location.replace(linkWith({ [name]: value, before: "" }));

export function TasksView({ query }: { query: URLSearchParams }) {
  const { value, error } = useLive<TaskPage>(`/tasks?${query}`, { everyMs: SLOWLY.everyMs });
  // The last page stays up while the next loads, so that the list does not flash.
  const last = useRef(value);
  if (value || error) last.current = value;
  const page = last.current;
  return (
    <Page title="Tasks" error={error}>
      <NeedsAPerson />
      <section class="card" aria-label="All tasks" aria-busy={!value && !error}>
        <Filters query={query} />
        {page && (page.tasks.length > 0 ? <TaskTable tasks={page.tasks} /> : <NoTasks isFiltered={query.size > 0} />)}
        {(page?.next || query.has("before")) && (
          <nav class="row pages" aria-label="Pages">
            {query.has("before") && <PageLink before="" text="Newest" />}
            {page?.next && <PageLink before={page.next} text="Older" />}
          </nav>
        )}
      </section>
    </Page>
  );
}

const PageLink = ({ before, text }: { before: string; text: string }) => (
  <a class="button" href={linkWith({ before })} onClick={() => scrollTo(0, 0)}>
    {text}
  </a>
);

function Filters({ query }: { query: URLSearchParams }) {
  const applied = query.get("text") ?? "";
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    if (typed === applied) return setTyped((latest) => (latest === typed ? undefined : latest));
    const timer = setTimeout(() => filterBy("text", typed), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, applied]);
  return (
    <search class="filters">
      <input
        type="search"
        aria-label="Search tasks"
        placeholder="Search tasks"
        value={typed ?? applied}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      {CHOICES.map(({ name, label, values }) => (
        <select
          key={name}
          aria-label={label}
          value={query.get(name) ?? ""}
          onChange={(event) => filterBy(name, event.currentTarget.value)}
        >
          <option value="">Any {label.toLowerCase()}</option>
          {values.map((value) => (
            <option key={value}>{value}</option>
          ))}
        </select>
      ))}
    </search>
  );
}

const NoTasks = ({ isFiltered }: { isFiltered: boolean }) =>
  isFiltered ? (
    <Empty title="No task matches">
      <a href="#/">Clear the filters</a>
    </Empty>
  ) : (
    <Empty title="No tasks yet">
      <a href="#/new">Write a brief</a>, or run <code>depute run</code> in a terminal. Tasks appear here as they start.
    </Empty>
  );

const TaskTable = ({ tasks }: { tasks: readonly TaskSummary[] }) => (
  <table class="task-list">
    <thead>
      <tr>
        <th>Task</th>
        <th>Status</th>
        <th>Verdict</th>
        <th class="wide-only">Door</th>
        <th class="number wide-only">Took</th>
        <th class="number wide-only">Tokens</th>
        <th class="number wide-only">Cost</th>
        <th class="number">Created</th>
      </tr>
    </thead>
    <tbody>
      {tasks.map((task) => (
        <TaskRow key={task.task_id} task={task} />
      ))}
    </tbody>
  </table>
);

function TaskRow({ task }: { task: TaskSummary }) {
  const { task_id, started_at, ended_at, children, loops, error } = task;
  const notes = [
    children > 0 && `${children} ${children === 1 ? "child" : "children"}`,
    loops > 0 && `${loops} ${loops === 1 ? "correction" : "corrections"}`,
    task.escalated && "escalated",
    error && oneLine(error, 200),
  ].filter(Boolean);
  const end = ended_at ? Date.parse(ended_at) : Date.now();
  return (
    <tr>
      <td class="subject">
        <div class="clip">
          <TaskLink id={task_id} text={task.title} />
        </div>
        <div class="clip aside">
          <code>{shortId(task_id)}</code>
          {notes.map((note) => ` · ${note}`)}
        </div>
      </td>
      <td>
        <Status task={task} />
      </td>
      <td>{ended_at && <Verdict value={task.confidence} />}</td>
      <td class="muted wide-only">{task.door}</td>
      <td class="number wide-only">{started_at && !task.orphaned && duration(end - Date.parse(started_at))}</td>
      <td class="number wide-only">{task.tokens > 0 && tokens(task.tokens)}</td>
      <td class="number wide-only">{(task.tokens > 0 || Boolean(task.usd)) && dollars(task.usd)}</td>
      <td class="number muted">
        <When at={task.created_at} />
      </td>
    </tr>
  );
}
