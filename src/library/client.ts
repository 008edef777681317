import { type Cost, totalCost } from "../core/cost.ts";
import { DeputeError } from "../core/errors.ts";
import { newId, newSessionId } from "../core/ids.ts";
import { fold } from "../core/state.ts";
import type { NewTask, Store, TaskRef, TaskRow } from "../core/store.ts";
import type { Task, TaskSpec } from "../core/task.ts";
import { lostRunners, Runner } from "../engine/runner.ts";
import { openWorkspace } from "../host/workspace.ts";
import type { Depute, ListOptions, SubmitOptions, TaskHandle } from "./api.ts";
import { assembleCrew } from "./crew.ts";
import { streamEvents } from "./event-stream.ts";
import type { Setup } from "./setup.ts";
import { topLevelSpec } from "./specs.ts";
import { taskView } from "./task-view.ts";
import { Watches } from "./watches.ts";

/** The library's API, over one store and this process's runner. */
export class Client implements Depute {
  readonly #setup: Setup;
  readonly #store: Store;
  readonly #runner: Runner;
  readonly #watches: Watches;
  #closing?: Promise<void>;

  constructor(setup: Setup, store: Store) {
    const { home, rootHome, env, config } = setup.settings;
    this.#setup = setup;
    this.#store = store;
    this.#watches = new Watches(store);
    this.#runner = new Runner({
      store,
      crew: assembleCrew(setup),
      maxRunning: config.engine.max_running,
      leaseMs: config.engine.lease_seconds * 1000,
      workspaceFor: (sessionId, { grants }) => {
        setup.learnSecretsOf(grants.cwd);
        return openWorkspace({ home, homes: [rootHome], sessionId, grants, env });
      },
      obstacleTo: (spec) => this.#obstacleTo(spec),
      onFault: (rootId, error) => this.#watches.fail(rootId, error),
    });
  }

  async submit(options: SubmitOptions): Promise<TaskHandle> {
    const spec = await topLevelSpec(this.#setup, options);
    const task: NewTask = { id: newId(), sessionId: newSessionId(), spec, key: options.key };
    const id = await (options.detach ? this.#handOver(task) : this.#runner.submit(task));
    if (id !== task.id && JSON.stringify((await this.#store.spec(id)).brief) !== JSON.stringify(spec.brief)) {
      throw new DeputeError("conflict", `Task ${id} has this key and a different brief. Use a new key for new work.`);
    }
    return this.#handle({ id, rootId: id });
  }

  async task(id: string): Promise<TaskHandle> {
    return this.#handle(await this.#find(id));
  }

  async list({ all = false, limit = 50 }: ListOptions = {}): Promise<Task[]> {
    const [rows, lost] = await Promise.all([this.#store.list({ children: all, limit }), lostRunners(this.#store)]);
    return Promise.all(rows.map((row) => taskView(this.#store, row, lost)));
  }

  resume(id: string): Promise<TaskHandle>;
  resume(): Promise<TaskHandle[]>;
  async resume(id?: string): Promise<TaskHandle | TaskHandle[]> {
    if (id === undefined) return this.#resumeOrphans();
    const row = await this.#find(id);
    const outcome = await this.#store.outcome(row.id);
    if (outcome?.exit_reason !== "completed") {
      await (outcome ? this.#reopen(row) : this.#runner.takeOver([row]));
    }
    return this.#handle(row);
  }

  async cost(): Promise<Cost> {
    return totalCost(await this.#store.costs());
  }

  async workUntilIdle(id: string): Promise<void> {
    const { offerOf } = await import("./detach.ts");
    await this.#runner.workUntilIdle(await this.#find(id), offerOf(this.#setup.settings));
  }

  close(): Promise<void> {
    this.#watches.close();
    this.#closing ??= this.#runner.close().then(() => this.#store.close());
    return this.#closing;
  }

  #handle(ref: TaskRef): TaskHandle {
    const { id } = ref;
    return {
      id,
      status: async () => taskView(this.#store, await this.#find(id), await lostRunners(this.#store)),
      events: (options) => streamEvents(this.#store, this.#watches, ref, options),
      result: () => this.#result(ref),
      stop: async () => {
        await this.#store.stop([id], "interrupted", "Stopped by the user.");
        await this.#runner.takeOver([ref]);
        return this.#result(ref);
      },
    };
  }

  async #result(ref: TaskRef): Promise<Task> {
    const watch = this.#watches.open(ref.rootId, ({ taskId, phase }) => taskId === ref.id && phase === "settled");
    try {
      // A task that this process tends has not ended, so there is nothing to read yet.
      if (this.#runner.tends(ref.id)) await watch.next();
      for (; ; await watch.next()) {
        const row = await this.#find(ref.id);
        if (row.phase === "settled") return await taskView(this.#store, row, []);
        await this.#runner.takeOver([ref]);
      }
    } finally {
      watch.end();
    }
  }

  async #find(idOrPrefix: string): Promise<TaskRow> {
    const exact = await this.#store.task(idOrPrefix);
    if (exact) return exact;
    const [only, ...others] = idOrPrefix ? await this.#store.idsLike(idOrPrefix, 4) : [];
    if (only && others.length === 0) return this.#find(only);
    const problem = only ? `starts several ids (${[only, ...others].join(", ")})` : "is not the id of a task";
    throw new DeputeError("unknown_task", `${JSON.stringify(idOrPrefix)} ${problem}. \`depute list\` shows them.`);
  }

  /** Why this process cannot run a task, if it cannot. */
  #obstacleTo(spec: TaskSpec): unknown {
    const missing = this.#setup.toolbox.missing(spec.tools).join(", ");
    if (missing) {
      const next = "Resume it from the program that defines them.";
      return new DeputeError("invalid_config", `The task uses tools that this process lacks: ${missing}. ${next}`);
    }
    try {
      this.#setup.modelNamed(spec.model);
      return undefined;
    } catch (error) {
      return error;
    }
  }

  async #handOver(task: NewTask): Promise<string> {
    const { settings, isFromHomeAlone } = this.#setup;
    if (!isFromHomeAlone) {
      const message =
        "A detached runner cannot be given `config`, `tools` or `model`. Put the settings in config.yaml.";
      throw new DeputeError("invalid_input", message);
    }
    const { offerOf, startDetachedRunner } = await import("./detach.ts");
    await this.#runner.findOrphans();
    const id = await this.#store.submit(task, { offer: offerOf(settings) });
    const { runnerId, phase } = await this.#find(id);
    if (runnerId === null && phase !== "settled") await startDetachedRunner(settings, this.#store, id);
    return id;
  }

  async #resumeOrphans(): Promise<TaskHandle[]> {
    const able: TaskRow[] = [];
    for (const row of await this.#runner.findOrphans()) {
      const obstacle = row.stopping ? undefined : this.#obstacleTo(await this.#store.spec(row.id));
      if (obstacle instanceof Error) this.#setup.notify(`Task ${row.id} was left as it is. ${obstacle.message}`);
      else able.push(row);
    }
    await this.#runner.takeOver(able);
    return able.map((row) => this.#handle(row));
  }

  async #reopen(row: TaskRow): Promise<void> {
    const obstacle = this.#obstacleTo(await this.#store.spec(row.id));
    if (obstacle) throw obstacle;
    const ids = [row.id];
    for (const id of ids) {
      const { delegations } = fold(await this.#store.events(id, 0));
      for (const { cutShort } of delegations.values()) ids.push(...cutShort);
    }
    await this.#runner.reopen(row, ids);
  }
}
