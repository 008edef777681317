import { useEffect, useMemo, useState } from "preact/hooks";
import { messageOf } from "../../src/core/errors.ts";
import type { NewBrief, Plan, Runners, TaskDetail } from "../../src/doors/dashboard/shapes.ts";
import { useSubmit } from "../lib/action.ts";
import { api } from "../lib/api.ts";
import { plain } from "../lib/format.ts";
import { type Loaded, useLive } from "../lib/live.ts";
import { taskLink } from "../lib/route.ts";
import { Badge, Empty, Problem, type Tone } from "../ui/badges.tsx";
import { Page, SLOWLY } from "../ui/page.tsx";

const DECIDED_BY: Record<Plan["checks"][number]["by"], { label: string; tone: Tone }> = {
  check: { label: "Check", tone: "good" },
  "check and judge": { label: "Check and judge", tone: "busy" },
  judge: { label: "Judge", tone: "warn" },
  nothing: { label: "Cannot pass", tone: "bad" },
};
const TYPING_PAUSE_MS = 250;
const BLANK = { goal: "", bullets: "", worktree: false };

/** Outlives the view, so that a look at another page loses nothing. */
let kept = BLANK;

export function NewBriefView() {
  const [draft, setDraft] = useState(kept);
  const edit = (change: Partial<typeof BLANK>) => {
    kept = { ...kept, ...change };
    setDraft(kept);
  };
  const brief = useMemo<NewBrief>(
    () => ({
      goal: draft.goal,
      acceptance: draft.bullets.split("\n").filter((line) => line.trim()),
      worktree: draft.worktree,
    }),
    [draft],
  );
  const cwd = useLive<Runners>("/runners", { pauseMs: SLOWLY.everyMs }).value?.cwd;
  const { onSubmit, isBusy, error } = useSubmit(async () => {
    const { task } = await api<TaskDetail>("/tasks", brief);
    kept = BLANK;
    location.assign(taskLink(task.task_id));
  });
  return (
    <Page
      title="New brief"
      about={
        cwd && (
          <>
            Works in <code>{plain(cwd)}</code>
          </>
        )
      }
    >
      <div class="halves">
        <form class="card stack padded" onSubmit={onSubmit}>
          <div class="field">
            <label for="goal">Goal</label>
            <textarea
              id="goal"
              rows={7}
              required
              placeholder="Say what should be done, or paste a whole brief in Markdown."
              value={draft.goal}
              onInput={(event) => edit({ goal: event.currentTarget.value })}
            />
          </div>
          <div class="field">
            <label for="acceptance">Acceptance</label>
            <textarea
              id="acceptance"
              rows={6}
              aria-describedby="acceptance-help"
              placeholder={"`npm test` passes\n`src/lexer.ts` exists"}
              value={draft.bullets}
              onInput={(event) => edit({ bullets: event.currentTarget.value })}
            />
            <p id="acceptance-help" class="aside">
              What must be true when it is done, one bullet a line.
            </p>
          </div>
          <label class="row">
            <input
              type="checkbox"
              checked={draft.worktree}
              onChange={(event) => edit({ worktree: event.currentTarget.checked })}
            />
            Work in a git worktree of its own
          </label>
          <Problem error={error} />
          <div>
            <button type="submit" class="primary" disabled={isBusy}>
              Start task
            </button>
          </div>
        </form>
        <PlanCard brief={brief} />
      </div>
    </Page>
  );
}

function usePlan(brief: NewBrief): Loaded<Plan> {
  const [plan, setPlan] = useState<Loaded<Plan>>({});
  useEffect(() => {
    const hasGoal = brief.goal.trim() !== "";
    if (!hasGoal && !brief.acceptance?.length) return setPlan({});
    const stale = new AbortController();
    // Bullets may be written before the goal, which the server requires.
    const asked = hasGoal ? brief : { ...brief, goal: "Untitled" };
    const load = () =>
      api<Plan>("/plan", asked, stale.signal).then(
        (value) => setPlan({ value }),
        (error) => stale.signal.aborted || setPlan({ error: messageOf(error) }),
      );
    const timer = setTimeout(load, TYPING_PAUSE_MS);
    return () => {
      clearTimeout(timer);
      stale.abort();
    };
  }, [brief]);
  return plan;
}

function PlanCard({ brief }: { brief: NewBrief }) {
  const { value, error } = usePlan(brief);
  const checks = value?.checks ?? [];
  const byCheck = checks.filter(({ by }) => by === "check").length;
  return (
    <section class="card" aria-labelledby="plan">
      <header>
        <h2 id="plan">How it will be checked</h2>
        <span class="aside" aria-live="polite">
          {checks.length > 0 && `${byCheck} of ${checks.length} without a model`}
        </span>
      </header>
      {error && (
        <div class="padded">
          <Problem error={error} />
        </div>
      )}
      {!error && checks.length === 0 && (
        <Empty title="Nothing to check yet">Without acceptance bullets a task can finish, but is never verified.</Empty>
      )}
      <ol class="planned divided">
        {checks.map(({ id, text, hidden, by, steps, hint }) => (
          <li key={id}>
            <div>
              <strong>{plain(text)}</strong>
              <Badge tone={DECIDED_BY[by].tone}>{DECIDED_BY[by].label}</Badge>
            </div>
            {steps.map((step) => (
              <code key={step}>{plain(step)}</code>
            ))}
            {hidden && <p class="aside">Withheld from the worker.</p>}
            {hint && <p class="aside">{plain(hint)}</p>}
          </li>
        ))}
      </ol>
    </section>
  );
}
