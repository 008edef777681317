import type { ComponentChildren } from "preact";
import type { Task } from "../../src/doors/dashboard/shapes.ts";
import { plain } from "../lib/format.ts";

export type Tone = "good" | "bad" | "warn" | "busy" | "quiet";

export const Badge = ({ tone, children }: { tone: Tone; children: ComponentChildren }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

const STATUS_TONES: Record<Task["status"], Tone> = {
  pending: "quiet",
  running: "busy",
  // Finished is not verified, so only a verdict is ever green.
  completed: "quiet",
  failed: "bad",
  interrupted: "warn",
};

export function Status({ task }: { task: Pick<Task, "status"> & Partial<Pick<Task, "orphaned" | "exit_reason">> }) {
  const { status, orphaned, exit_reason } = task;
  const reason = status === "failed" && exit_reason !== "error" ? exit_reason?.replace("_", " ") : undefined;
  return (
    <span class={`status ${orphaned ? "warn" : STATUS_TONES[status]}`}>
      {orphaned ? "orphaned" : (reason ?? status)}
    </span>
  );
}

const VERDICT_TONES: Record<string, Tone> = {
  PERFECT: "good",
  VERIFIED: "good",
  PASS: "good",
  FEEDBACK: "bad",
  FAIL: "bad",
};

/** A report's confidence, or one claim's verdict. */
export const Verdict = ({ value }: { value: string | null | undefined }) =>
  value ? <Badge tone={VERDICT_TONES[value] ?? "warn"}>{value}</Badge> : <span class="muted">not checked</span>;

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }) => (
  <div class="empty">
    <strong>{title}</strong>
    <p>{children}</p>
  </div>
);

export const Problem = ({ error }: { error?: string }) =>
  error ? (
    <p class="problem" role="alert">
      {plain(error)}
    </p>
  ) : null;
