import type { Schedules } from "../../src/doors/dashboard/shapes.ts";
import { oneLine, plain, shortId } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { Badge, Empty, type Tone } from "../ui/badges.tsx";
import { Page, SLOWLY, TaskLink, When } from "../ui/page.tsx";

const RUN_TONES: Record<string, Tone> = { running: "busy", failed: "bad", skipped: "warn" };

export function SchedulesView() {
  const { value, error } = useLive<Schedules>("/schedules", SLOWLY);
  return (
    <Page title="Schedules" error={error}>
      {value?.jobs.length === 0 && (
        <div class="card">
          <Empty title="No schedules">
            Add one with <code>depute cron create '0 9 * * 1' --prompt "Check for stale PRs"</code>
          </Empty>
        </div>
      )}
      {value && value.jobs.length > 0 && !value.scheduler_running && (
        <p class="problem">
          No scheduler is running, so nothing will start. See <code>depute cron status</code>.
        </p>
      )}
      {value?.jobs.map((job) => (
        <Job key={job.job_id} job={job} />
      ))}
    </Page>
  );
}

const Job = ({ job }: { job: Schedules["jobs"][number] }) => (
  <section class="card job">
    <header>
      <div>
        <h2>{plain(job.name)}</h2>
        <p class="aside">
          <code>{plain(job.schedule)}</code> · {plain(job.timezone)}
        </p>
      </div>
      <p class="number">
        <NextRun job={job} />
      </p>
    </header>
    {job.runs.length === 0 && <p class="muted padded">It has not run yet.</p>}
    <ul class="runs divided">
      {job.runs.map(({ at, status, why, task_id }) => (
        <li key={`${at} ${task_id}`}>
          <span class={`status ${RUN_TONES[status] ?? "quiet"}`}>{status}</span>
          <code>{task_id && <TaskLink id={task_id} text={shortId(task_id)} />}</code>
          <span class="muted">{why && oneLine(why, 300)}</span>
          <span class="muted number">
            <When at={at} />
          </span>
        </li>
      ))}
    </ul>
  </section>
);

function NextRun({ job }: { job: Schedules["jobs"][number] }) {
  if (job.paused) return <Badge tone="warn">Paused</Badge>;
  if (!job.next_run_at) return <span class="muted">No further run</span>;
  return (
    <>
      <span class="muted">Next run</span> <When at={job.next_run_at} />
    </>
  );
}
