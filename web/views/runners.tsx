import type { Runners } from "../../src/doors/dashboard/shapes.ts";
import { plain } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { Empty } from "../ui/badges.tsx";
import { Figures, Page, SLOWLY } from "../ui/page.tsx";

export function RunnersView() {
  const { value, error } = useLive<Runners>("/runners", SLOWLY);
  const alive = value?.runners.filter((runner) => runner.alive) ?? [];
  const running = alive.reduce((sum, runner) => sum + runner.running, 0);
  return (
    <Page title="Runners" about="The processes that carry tasks out" error={error}>
      {value && (
        <>
          <Figures of={{ "Live runners": alive.length, "Tasks running": running, "Tasks waiting": value.backlog }} />
          <div class="card">
            {value.runners.length > 0 ? (
              <RunnerTable runners={value.runners} />
            ) : (
              <Empty title="No runners">A process appears here once it takes a task.</Empty>
            )}
          </div>
        </>
      )}
    </Page>
  );
}

const RunnerTable = ({ runners }: Pick<Runners, "runners">) => (
  <table>
    <thead>
      <tr>
        <th>Runner</th>
        <th>State</th>
        <th class="number wide-only">Process</th>
        <th class="number">Tasks</th>
      </tr>
    </thead>
    <tbody>
      {runners.map(({ id, host, pid, alive, running }) => (
        <tr key={id}>
          <td class="subject">
            <div class="clip">{plain(host)}</div>
            <div class="clip aside">
              <code>{plain(id)}</code>
            </div>
          </td>
          <td>
            <span class={`status ${alive ? "good" : "bad"}`}>{alive ? "alive" : "gone"}</span>
          </td>
          <td class="number wide-only">{pid}</td>
          <td class="number">{running}</td>
        </tr>
      ))}
    </tbody>
  </table>
);
