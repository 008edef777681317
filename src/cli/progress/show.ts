import { messageOf } from "../../core/errors.ts";
import { plain } from "../../core/text.ts";
import type { TaskHandle, TreeEvent } from "../../library/api.ts";
import { note } from "../output.ts";
import { plainLines } from "./lines.ts";
import { refusalNoter } from "./refusals.ts";

export interface Display {
  add(event: TreeEvent): void;
  end(): void;
}

async function displayOf(roots: readonly string[]): Promise<Display> {
  const isLive = process.stderr.isTTY && process.env.TERM !== "dumb";
  return isLive ? (await import("./live.ts")).liveTree(roots) : plainLines(roots);
}

/** Shows on stderr what these tasks and their descendants do. Even when quiet, it tells of refused writes. */
export async function showProgress(handles: readonly TaskHandle[], quiet = false) {
  const display = quiet ? undefined : await displayOf(handles.map(({ id }) => id));
  const noteRefusal = refusalNoter();
  const ended = new AbortController();
  const { signal } = ended;

  async function follow(handle: TaskHandle) {
    try {
      for await (const event of handle.events({ children: true, signal })) {
        if (signal.aborted) break;
        display?.add(event);
        noteRefusal(event);
      }
    } catch (error) {
      // The task goes on without its display.
      if (!signal.aborted) note(`Progress is no longer shown: ${plain(messageOf(error))}`);
    }
  }

  return {
    /** Resolves once the last event of the last task has been shown. */
    caughtUp: Promise.all(handles.map(follow)),
    end() {
      ended.abort();
      display?.end();
    },
  };
}
