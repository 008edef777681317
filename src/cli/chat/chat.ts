import { EventEmitter, once } from "node:events";
import { hasCode, messageOf } from "../../core/errors.ts";
import { plain } from "../../core/text.ts";
import type { Depute, RespondOptions, TaskHandle } from "../../library/api.ts";
import type { Context } from "../command.ts";
import { EXIT, exitCodeOfTask } from "../exit-codes.ts";
import { note, paint } from "../output.ts";
import type { Place } from "../task-options.ts";
import { canResume, noteEnding } from "../task-view.ts";
import { Turn } from "./turn.ts";

export interface ChatOptions {
  readonly request: RespondOptions;
  readonly place: Place;
  readonly quiet?: boolean;
}

/** What belongs to the first message alone. */
const SPENT = { images: undefined, context: undefined, acceptance: undefined, outputSchema: undefined };

export const noteError = (error: unknown) => note(paint("red", plain(messageOf(error))));

/** A session's tasks, one at a time, and those that `/bg` started beside it. */
export class Chat {
  readonly depute: Depute;
  /** The session's tasks, oldest first. */
  session: TaskHandle[] = [];
  readonly started: TaskHandle[] = [];
  readonly background = new Set<Turn>();
  turn?: Turn;
  /** Of the last task that did not end well. */
  exitCode: number = EXIT.ok;
  readonly #context: Context;
  readonly #say: (text: string) => void;
  readonly #changes = new EventEmitter();
  #options: ChatOptions;

  constructor(depute: Depute, options: ChatOptions, say: (text: string) => void, context: Context) {
    this.depute = depute;
    this.#options = options;
    this.#say = say;
    this.#context = context;
  }

  get turns(): Turn[] {
    return [...(this.turn ? [this.turn] : []), ...this.background];
  }

  readonly changed = (): void => void this.#changes.emit("change");

  async until(condition: () => boolean): Promise<void> {
    while (!condition()) await once(this.#changes, "change");
  }

  /** Steers the running task, which spares its children, or starts the next one. */
  async send(message: string): Promise<void> {
    try {
      if (this.turn) {
        const { idle } = this.turn;
        await this.turn.steer(message);
        if (!idle) note(paint("dim", "· the agent gets this before its next step"));
        return;
      }
    } catch (error) {
      if (!hasCode(error, "conflict")) throw error;
      await this.until(() => !this.turn);
    }
    const { request, place } = this.#options;
    const asked = { ...request, interactive: true };
    const last = this.session.at(-1);
    const handle = await (last
      ? last.respond(message, asked)
      : this.depute.submit({ ...asked, ...place, goal: message }));
    this.#options = { ...this.#options, request: { ...request, ...SPENT } };
    this.session.push(handle);
    this.attend(handle);
  }

  async sendToBackground(goal: string): Promise<TaskHandle> {
    const { request, place } = this.#options;
    const handle = await this.depute.submit({ ...request, ...SPENT, ...place, goal });
    this.started.push(handle);
    this.attend(handle, true);
    return handle;
  }

  attend(handle: TaskHandle, background = false): void {
    const turn = new Turn(handle, { say: this.#say, changed: this.changed, quiet: this.#options.quiet, background });
    if (background) this.background.add(turn);
    else this.turn = turn;
    void turn.ended
      .then((task) => {
        const code = exitCodeOfTask(task);
        this.exitCode = code || this.exitCode;
        // In the session itself, the way to go on is the next message.
        const resumable = background && canResume(task);
        if (code !== EXIT.ok || background || task.files_changed.length > 0) noteEnding(task, this.#context, resumable);
      })
      .catch((error) => {
        this.exitCode = EXIT.failed;
        if (!hasCode(error, "closed")) noteError(error);
      })
      .finally(() => {
        if (!this.background.delete(turn)) this.turn = undefined;
        this.changed();
      });
  }

  /** Resolves once their trees have stopped and their partial output has been shown. */
  async stop(turns = this.turn ? [this.turn] : []): Promise<void> {
    await Promise.all(turns.map(({ handle }) => handle.stop()));
    await this.until(() => !this.turns.some((turn) => turns.includes(turn)));
  }

  async noteWayBack(): Promise<void> {
    const task = await this.session.at(-1)?.status();
    if (task) note(`To go on with this chat: ${this.#context.hint(`chat --resume ${task.session_id}`)}`);
  }
}
