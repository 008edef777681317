import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { JournalEvent } from "../../core/events.ts";
import { liveTranscriptOf } from "../../core/task.ts";
import type { TaskContext } from "../../core/worker.ts";
import { transcribe } from "./transcript.ts";

/** Keeps a background child's file in step with its journal. Each claim writes it anew, so a crash leaves no gap. */
export function writeLiveTranscript({ id, state }: TaskContext, events: readonly JournalEvent[]): void {
  const path = liveTranscriptOf(id, state.spec);
  if (!path) return;
  const isWhole = events[0]?.seq === 1;
  const entries = events.map((event) => transcribe(event)).filter(Boolean);
  try {
    if (isWhole) mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, entries.map((entry) => `${entry}\n`).join(""), { flag: isWhole ? "w" : "a" });
  } catch {
    // It is only a view of the journal, which reports a full disk itself.
  }
}
