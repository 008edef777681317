import type { Task } from "../../core/task.ts";
import { oneLine, plain } from "../../core/text.ts";
import type { TaskHandle, TreeEvent } from "../../library/api.ts";
import { duration, shortId } from "../format.ts";
import { note, paint } from "../output.ts";
import { describeCall } from "../progress/calls.ts";
import { stepOf } from "../progress/frame.ts";
import { refusalNoter } from "../progress/refusals.ts";
import { type Agent, createTree } from "../progress/tree.ts";
import { answerOf } from "../task-view.ts";

interface Audience {
  say(text: string): void;
  /** Called when `idle` may have changed. */
  changed(): void;
  /** Tells nothing but answers and partial output. */
  readonly quiet?: boolean;
  /** Keeps the answer until the end. */
  readonly background?: boolean;
}

/** One task of a chat, told as it happens. Only what the journal holds is shown for good. */
export class Turn {
  readonly handle: TaskHandle;
  readonly agent: Agent;
  readonly ended: Promise<Task>;
  /** The reply that is being written. A retry takes it back. */
  draft = "";
  readonly #tree: ReturnType<typeof createTree>;
  readonly #audience: Audience;
  #answered = false;
  #lastSaid = "";

  constructor(handle: TaskHandle, audience: Audience) {
    this.handle = handle;
    this.#audience = audience;
    this.#tree = createTree([handle.id]);
    this.agent = this.#tree.agentOf(handle.id);
    this.ended = this.#follow();
  }

  /** It has answered for now, and waits for children in the background. */
  get idle(): boolean {
    return this.#answered && this.agent.children.some((child) => !child.ended);
  }

  async steer(message: string): Promise<void> {
    this.#answered = false;
    await this.handle.steer(message);
  }

  async #follow(): Promise<Task> {
    const left = new AbortController();
    const stopListening = this.handle.onText((text) => {
      this.draft += text;
      this.agent.phase = "writing";
    });
    const noteRefusal = refusalNoter();
    const tell = async () => {
      for await (const event of this.handle.events({ children: true, signal: left.signal })) {
        this.#tree.add(event);
        if (event.taskId === this.handle.id) this.#tellOwn(event);
        else this.#tellOfChild(event);
        noteRefusal(event);
        this.#audience.changed();
      }
    };
    try {
      const [task] = await Promise.all([this.handle.result(), tell()]);
      const result = this.draft || task.result;
      this.draft = "";
      const rest = await answerOf({ ...task, result: result?.trim() === this.#lastSaid ? null : result });
      if (this.#audience.background)
        note(paint("bold", `Background task ${shortId(task.task_id)}: ${this.agent.title}`));
      if (rest) this.#audience.say(rest);
      return task;
    } finally {
      left.abort();
      stopListening();
    }
  }

  #tellOwn(event: TreeEvent): void {
    if (event.type === "model.replied") {
      const { text, calls } = event.message;
      // The next reply may have begun to stream before this event was read.
      this.draft = this.draft.startsWith(text) ? this.draft.slice(text.length).trimStart() : "";
      if (text.trim() && !this.#audience.background) {
        this.#lastSaid = text.trim();
        this.#audience.say(plain(text).trimEnd());
      }
      for (const call of calls) this.#aside(`· ${describeCall(call)}`);
    } else if (event.type === "model.retried") {
      this.draft = "";
      this.#aside(`· retrying in ${duration(event.waitMs)}: ${oneLine(event.cause, 200)}`);
    } else if (event.type === "message.sent") {
      this.#answered = false;
      if (event.cause === "correction" || event.cause === "repair") this.#aside(`· sent back for a ${event.cause}`);
    } else if (event.type === "worker.finished") {
      this.#answered = true;
    }
  }

  #tellOfChild(event: TreeEvent): void {
    if (event.type !== "task.settled") return;
    const child = this.#tree.agentOf(event.taskId);
    const { exit_reason, result } = event.outcome;
    const line = `· ${shortId(child.id)} ${oneLine(child.title, 60)}: ${stepOf(child)}`;
    // A stopped parent never passes on what its children had found.
    if (exit_reason === "interrupted" && result.trim()) {
      note(`${paint("dim", line)}\n${plain(result).trimEnd().replace(/^/gm, "    ")}`);
    } else this.#aside(line);
  }

  #aside(text: string): void {
    if (!this.#audience.quiet && !this.#audience.background) note(paint("dim", text));
  }
}
