import { useState } from "preact/hooks";
import type { Attention } from "../../src/doors/dashboard/shapes.ts";
import { oneLine } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { taskLink } from "../lib/route.ts";
import { Badge, Problem, type Tone } from "../ui/badges.tsx";
import { SLOWLY, When } from "../ui/page.tsx";

/** `link` is for an item that has no task. */
const KINDS: Record<Attention["items"][number]["kind"], { label: string; tone: Tone; link?: string }> = {
  escalated: { label: "Escalated", tone: "bad" },
  unsure: { label: "Unsure", tone: "warn" },
  orphaned: { label: "Orphaned", tone: "warn" },
  overdue: { label: "Overdue", tone: "warn", link: "#/vault" },
  failed_schedule: { label: "Schedule failed", tone: "bad", link: "#/schedules" },
};
const SHOWN_AT_FIRST = 5;

export function NeedsAPerson() {
  const { value, error } = useLive<Attention>("/attention", SLOWLY);
  const [showsAll, setShowsAll] = useState(false);
  if (!value) return <Problem error={error} />;
  const { items } = value;
  if (items.length === 0) return null;
  return (
    <section class="card" aria-labelledby="attention">
      <header>
        <h2 id="attention">
          Needs a person <Badge tone="quiet">{items.length}</Badge>
        </h2>
        {items.length > SHOWN_AT_FIRST && (
          <button type="button" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? "Show fewer" : "Show all"}
          </button>
        )}
      </header>
      <ul class="attention divided">
        {items.slice(0, showsAll ? undefined : SHOWN_AT_FIRST).map(({ kind, title, why, task_id, at }) => (
          <li key={`${kind} ${task_id ?? title}`}>
            <span>
              <Badge tone={KINDS[kind].tone}>{KINDS[kind].label}</Badge>
            </span>
            <a class="clip" href={task_id ? taskLink(task_id) : KINDS[kind].link}>
              {oneLine(title)}
            </a>
            <span class="muted clip" title={oneLine(why, 500)}>
              {oneLine(why, 200)}
            </span>
            <span class="muted number">{at && <When at={at} />}</span>
          </li>
        ))}
      </ul>
    </section>
  );
}
