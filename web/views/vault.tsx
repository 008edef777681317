import type { Vault } from "../../src/doors/dashboard/shapes.ts";
import { plain } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { Badge, Empty, type Tone, Verdict } from "../ui/badges.tsx";
import { Page, SLOWLY, TaskLink } from "../ui/page.tsx";

const STATE_TONES: Record<string, Tone> = { running: "busy", orphaned: "warn", failed: "bad" };

export function VaultView() {
  const { value, error } = useLive<Vault>("/vault", SLOWLY);
  return (
    <Page title="Vault" about={value?.path && <code>{plain(value.path)}</code>} error={error}>
      {value && (
        <div class="card">
          <Briefs {...value} />
        </div>
      )}
    </Page>
  );
}

function Briefs({ path, briefs }: Vault) {
  if (path === null)
    return (
      <Empty title="No vault is set up">
        A vault is a folder of briefs. Make one with <code>depute vault init ~/vault</code>, set <code>vault.path</code>{" "}
        to it in config.yaml, and run <code>depute gateway restart</code>.
      </Empty>
    );
  if (briefs.length === 0)
    return (
      <Empty title="No briefs yet">
        Save a Markdown brief in the vault's <code>tasks/</code> folder, and it starts by itself.
      </Empty>
    );
  return (
    <table>
      <thead>
        <tr>
          <th>Brief</th>
          <th>State</th>
          <th>Verdict</th>
        </tr>
      </thead>
      <tbody>
        {briefs.map(({ name, title, state, overdue, task_id, confidence }) => (
          <tr key={name}>
            <td class="subject">
              <div class="clip">
                <TaskLink id={task_id} text={title} />
              </div>
              <div class="clip aside">{plain(name)}</div>
            </td>
            <td>
              <span class={`status ${STATE_TONES[state] ?? "quiet"}`}>{state}</span>
              {overdue && <Badge tone="warn">Overdue</Badge>}
            </td>
            <td>{confidence && <Verdict value={plain(confidence)} />}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
