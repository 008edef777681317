import { useState } from "preact/hooks";
import type { MergeResult, Task, TaskDetail } from "../../src/doors/dashboard/shapes.ts";
import { useAction } from "../lib/action.ts";
import { api } from "../lib/api.ts";
import { plain, shortId } from "../lib/format.ts";
import { taskLink } from "../lib/route.ts";
import { Problem } from "../ui/badges.tsx";
import { Claim } from "./report.tsx";

export const hasEnded = ({ status }: Task) => status !== "pending" && status !== "running";

function sentenceOf({ status, branch, checkout, commit, conflicts, error }: MergeResult): string {
  switch (status) {
    case "merged":
      return `Merged ${branch} into ${checkout}, now at ${shortId(commit)}.`;
    case "up_to_date":
      return `Nothing to merge: ${checkout} already has all of ${branch}.`;
    case "conflict":
      return `Not merged: conflicts in ${conflicts.join(", ")}. Resolve them with git merge ${branch}.`;
    case "checks_failed":
      return "Not merged: these checks do not pass on the merged result.";
    case "blocked":
      return `Not merged: ${error}`;
  }
}

function Merged({ result }: { result: MergeResult }) {
  const tone = result.status === "merged" ? "good" : result.status === "up_to_date" ? "quiet" : "bad";
  const claims = result.status === "checks_failed" ? (result.report?.claims ?? []) : [];
  return (
    <div class={`task-notice ${tone}`} role="status">
      <p class="task-text">{plain(sentenceOf(result))}</p>
      {claims.map((claim) => claim.verdict !== "PASS" && <Claim key={claim.id} claim={claim} />)}
    </div>
  );
}

/** Stop, resume and merge, and then what came of them. */
export function Controls({ task, path }: { task: Task; path: string }) {
  const { busy, error, act } = useAction();
  const [merged, setMerged] = useState<MergeResult>();
  const button = (name: string, whileBusy: string, work: () => Promise<unknown>) => (
    <button type="button" disabled={busy !== undefined} onClick={() => act(name, work)}>
      {busy === name ? whileBusy : name}
    </button>
  );
  async function merge() {
    setMerged(undefined);
    setMerged(await api<MergeResult>(`${path}/merge`, {}));
  }
  const canResume = task.orphaned || (hasEnded(task) && task.status !== "completed");
  return (
    <>
      <div class="row task-controls">
        {canResume && button("Resume", "Resuming…", () => api(`${path}/resume`, {}))}
        {!hasEnded(task) && button("Stop", "Stopping…", () => api(`${path}/stop`, {}))}
        {hasEnded(task) && task.worktree?.path.startsWith("/") && button("Merge", "Checking and merging…", merge)}
      </div>
      <Problem error={error} />
      {merged && <Merged result={merged} />}
    </>
  );
}

/** Steers a task at work, or responds to one that has ended, which starts the next task of its session. */
export function Composer({ task, path }: { task: Task; path: string }) {
  const { busy, error, act } = useAction();
  const [message, setMessage] = useState("");
  const [name, hint] = hasEnded(task)
    ? ["Respond", "Follow up in the same session"]
    : ["Steer", "Tell the agent something before its next step"];
  async function send() {
    const reply = await api<TaskDetail>(`${path}/${name.toLowerCase()}`, { message });
    setMessage("");
    if (reply.task.task_id !== task.task_id) location.hash = taskLink(reply.task.task_id);
  }
  function submit(event: Event) {
    event.preventDefault();
    if (message.trim()) act(name, send);
  }
  return (
    <form class="task-composer" onSubmit={submit}>
      <textarea
        rows={1}
        aria-label="Message"
        placeholder={hint}
        value={message}
        onInput={(event) => setMessage(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event)}
      />
      <button type="submit" class="primary" disabled={busy !== undefined || !message.trim()}>
        {name}
      </button>
      <Problem error={error} />
    </form>
  );
}
