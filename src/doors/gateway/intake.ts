import { createHash } from "node:crypto";
import { hasCode } from "../../core/errors.ts";
import type { Task } from "../../core/task.ts";
import type { TaskHandle } from "../../library/api.ts";
import { GATEWAY_KEY, GATEWAY_SESSION } from "../../library/record-kinds.ts";
import type { Door } from "../server/door.ts";
import { badRequest, GatewayError } from "./errors.ts";
import type { Turn } from "./requests.ts";

const DOOR = "gateway";

/** Longer than any pause that an OpenAI client makes before it retries. */
const RETRY_WINDOW_MS = 60_000;

export interface Submission {
  readonly caller: string;
  readonly turn: Turn;
  /** The request's JSON. */
  readonly body: string;
  readonly session?: string;
  readonly key?: string;
  /** The client says that it has sent this request before. */
  readonly isRetry?: boolean;
}

export interface Run {
  readonly handle: TaskHandle;
  readonly task: Task;
}

export interface Admitted extends Run {
  readonly replayed: boolean;
}

/** Turns requests into tasks, each at most once, and shows a caller only its own. */
export class Intake {
  readonly #door: Door;
  /** Requests that are let in, but not yet counted by the store's backlog. */
  #entering = 0;
  readonly #queues = new Map<string, Promise<unknown>>();
  readonly #abandoned = new Set<{ readonly digest: string; readonly taskId: string }>();

  constructor(door: Door) {
    this.#door = door;
  }

  async admit(submission: Submission): Promise<Admitted> {
    const { caller, session, key } = submission;
    requireName("An Idempotency-Key", key);
    requireName("A session id", session);
    if (session === undefined) return this.#admit(submission);
    // One at a time, or two first turns would each open a session under the same name.
    const name = scoped(caller, session);
    const next = () => this.#admit(submission);
    const mine = this.#queues.get(name)?.then(next, next) ?? next();
    this.#queues.set(name, mine);
    return mine.finally(() => this.#queues.get(name) === mine && this.#queues.delete(name));
  }

  /** The client hung up while it waited. If that was its timeout, its automatic retry will rejoin this task. */
  abandon(submission: Submission, taskId: string): void {
    const entry = { digest: digestOf(submission), taskId };
    this.#abandoned.add(entry);
    setTimeout(() => this.#abandoned.delete(entry), RETRY_WINDOW_MS).unref();
  }

  async run(caller: string, id: string): Promise<Run> {
    const run = await this.#own(caller, id);
    if (run?.task.task_id === id) return run;
    throw new GatewayError(404, "run_not_found", "This API key has no run with that id.");
  }

  async #admit(submission: Submission): Promise<Admitted> {
    const { caller, session } = submission;
    const key = submission.key === undefined ? undefined : scoped(caller, submission.key);
    const digest = key || submission.isRetry ? digestOf(submission) : undefined;
    const earlier = key ? await this.#startedBy(key, digest) : this.#rejoin(digest);
    if (earlier) return { ...(await this.run(caller, earlier)), replayed: true };

    const previous = session === undefined ? undefined : await this.#latestOf(caller, session);
    const handle = await this.#ifRoom(() => this.#start(submission, previous, key, digest));
    const records = [
      ...(key ? [{ kind: GATEWAY_KEY, key, value: { taskId: handle.id, digest } }] : []),
      ...(session && !previous ? [{ kind: GATEWAY_SESSION, key: scoped(caller, session), value: handle.id }] : []),
    ].map((record) => ({ ...record, dueAt: null, version: 0 }));
    // The task holds its key too, so a crash before this write cannot start the work twice.
    if (records.length > 0) await this.#door.depute.records.put(...records);
    return { handle, task: await handle.status(), replayed: handle.replayed };
  }

  async #start({ caller, turn }: Submission, previous?: TaskHandle, key?: string, digest?: string) {
    const { depute, cwd, sandbox } = this.#door;
    const { goal, history, earlierImages, ...asked } = turn;
    // With `toolsets` left out, a task gets the configured ones, less the tools that speak for the host's user.
    const options = { ...asked, caller, key: key && `${DOOR}:${key}`, digest, door: DOOR, untrusted: true };
    try {
      if (previous) return await previous.respond(goal, { ...options, sandbox });
      const images = [...earlierImages, ...turn.images];
      return await depute.submit({ ...options, goal, history, images, cwd, sandbox });
    } catch (error) {
      if (!hasCode(error, "conflict")) throw error;
      if (!previous) throw keyConflict();
      const message = `Run ${previous.id} is still going in this session. Steer it, or wait for it.`;
      throw new GatewayError(409, "session_busy", message);
    }
  }

  async #ifRoom(start: () => Promise<TaskHandle>): Promise<TaskHandle> {
    const { depute, closing } = this.#door;
    if (closing.aborted) throw new GatewayError(503, "closed", "The server is closing. Try again.", { retry: true });
    const ahead = this.#entering++;
    try {
      const limit = depute.settings.config.server.max_pending;
      if (limit === 0 || ahead + (await depute.backlog()) < limit) return await start();
      const message = `The queue is full (server.max_pending is ${limit}). Nothing was started: try again shortly.`;
      throw new GatewayError(429, "rate_limit_exceeded", message, { retry: true });
    } finally {
      this.#entering--;
    }
  }

  async #startedBy(key: string, digest?: string): Promise<string | undefined> {
    const record = await this.#door.depute.records.get<{ taskId: string; digest: string }>(GATEWAY_KEY, key);
    if (record && record.value.digest !== digest) throw keyConflict();
    return record?.value.taskId;
  }

  #rejoin(digest?: string): string | undefined {
    const entry = digest ? [...this.#abandoned].findLast((entry) => entry.digest === digest) : undefined;
    if (entry) this.#abandoned.delete(entry);
    return entry?.taskId;
  }

  async #latestOf(caller: string, session: string): Promise<TaskHandle | undefined> {
    const named = await this.#door.depute.records.get<string>(GATEWAY_SESSION, scoped(caller, session));
    const id = named ? (await this.run(caller, named.value)).task.session_id : session;
    const latest = await this.#own(caller, id);
    if (latest?.task.session_id === id) return latest.handle;
    if (named) throw new GatewayError(409, "session_moved", "This session was continued elsewhere. Start a new one.");
    return undefined;
  }

  async #own(caller: string, id: string): Promise<Run | undefined> {
    try {
      const handle = await this.#door.depute.task(id);
      const task = await handle.status();
      return task.door === DOOR && task.caller === caller ? { handle, task } : undefined;
    } catch (error) {
      if (hasCode(error, "unknown_task")) return undefined;
      throw error;
    }
  }
}

const scoped = (caller: string, name: string) => JSON.stringify([caller, name]);

const keyConflict = () =>
  new GatewayError(409, "idempotency_key_conflict", "This Idempotency-Key came with another request. Use a new key.");

function requireName(what: string, name?: string): void {
  if (name !== undefined && !/^[ -~]{1,255}$/.test(name)) {
    throw badRequest(`${what} must be 1 to 255 printable ASCII characters.`);
  }
}

/** Spacing and the order of fields do not count. */
function digestOf({ caller, session, body }: Submission): string {
  const sorted = (_key: string, value: unknown) =>
    value && typeof value === "object" && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  const canonical = JSON.stringify([caller, session, JSON.parse(body)], sorted);
  return createHash("sha256").update(canonical).digest("hex");
}
