import { type Cost, totalCost } from "../core/cost.ts";
import type { Change, Store } from "../core/store.ts";
import type { Task } from "../core/task.ts";
import { lostRunners } from "../engine/adoption.ts";
import type { StayOptions } from "../engine/runner.ts";
import type { DecomposeOptions, Depute, ListOptions, SubmitOptions, TaskHandle, VerifyOptions } from "./api.ts";
import { handleOf } from "./handle.ts";
import { type Runtime, startRuntime } from "./runtime.ts";
import type { SessionQuery } from "./sessions.ts";
import type { Setup } from "./setup.ts";
import { topLevelSpec } from "./specs/root.ts";
import { startTask } from "./start.ts";
import { taskView } from "./task-view.ts";

/** The library's API, over one store and this process's runner. */
export class Client implements Depute {
  readonly #runtime: Runtime;
  #closing?: Promise<void>;

  constructor(setup: Setup, store: Store) {
    this.#runtime = startRuntime(setup, store);
  }

  get records() {
    return this.#runtime.store.records;
  }

  get settings() {
    return this.#runtime.settings;
  }

  mask(text: string): string {
    return this.#runtime.mask(text);
  }

  async submit(options: SubmitOptions): Promise<TaskHandle> {
    const runtime = this.#runtime;
    const spec = await topLevelSpec(runtime, options);
    const after = options.after && (await Promise.all(options.after.map(async (id) => (await runtime.find(id)).id)));
    return handleOf(runtime, await startTask(runtime, after ? { ...spec, after } : spec, options));
  }

  async task(id: string): Promise<TaskHandle> {
    return handleOf(this.#runtime, await this.#runtime.find(id));
  }

  async list({ all = false, limit = 50, ...filters }: ListOptions = {}): Promise<Task[]> {
    const { store } = this.#runtime;
    const [rows, lost] = await Promise.all([store.list({ ...filters, children: all, limit }), lostRunners(store)]);
    return Promise.all(rows.map((row) => taskView(store, row, lost)));
  }

  resume(id: string): Promise<TaskHandle>;
  resume(): Promise<TaskHandle[]>;
  async resume(id?: string): Promise<TaskHandle | TaskHandle[]> {
    const runtime = this.#runtime;
    const { resumeOrphans, resumeTask } = await import("./resume.ts");
    if (id === undefined) return (await resumeOrphans(runtime)).map((row) => handleOf(runtime, row));
    const row = await runtime.find(id);
    await resumeTask(runtime, row);
    return handleOf(runtime, row);
  }

  async verify(work: string | VerifyOptions) {
    const { verifyAgain, verifyElsewhere } = await import("./verify/on-request.ts");
    return typeof work === "string" ? verifyAgain(this.#runtime, work) : verifyElsewhere(this.#runtime, work);
  }

  async decompose(options: DecomposeOptions) {
    return (await import("./verify/on-request.ts")).decompose(this.#runtime, options);
  }

  async plan(options: SubmitOptions) {
    return (await import("./verify/on-request.ts")).plan(this.#runtime, options);
  }

  async sessions(query?: SessionQuery) {
    return (await import("./sessions.ts")).listSessions(this.#runtime, query);
  }

  async exportSession(id: string) {
    return (await import("./sessions.ts")).exportSessions(this.#runtime, id);
  }

  async cost(): Promise<Cost> {
    return totalCost(await this.#runtime.store.costs());
  }

  async clean() {
    return (await import("./worktrees/clean.ts")).clean(this.#runtime);
  }

  backlog(): Promise<number> {
    return this.#runtime.store.backlog();
  }

  changes(listener: (change: Change) => void): () => void {
    return this.#runtime.store.watch(listener);
  }

  async runners() {
    return (await import("./overview.ts")).runnersOf(this.#runtime.store);
  }

  async tree(id: string) {
    const { store, find } = this.#runtime;
    return (await import("./overview.ts")).treeOf(store, (await find(id)).id);
  }

  async journal(id: string, { after, limit }: { readonly after: number; readonly limit: number }) {
    const { store, find } = this.#runtime;
    return store.events((await find(id)).id, after, limit);
  }

  async spend({ days = 30 } = {}) {
    return (await import("./overview.ts")).spendOf(this.#runtime.store, days);
  }

  async attention() {
    return (await import("./attention.ts")).concernsOf(this.#runtime.store);
  }

  metrics() {
    return this.#runtime.observer.metrics();
  }

  async work(options?: StayOptions): Promise<void> {
    await this.#runtime.runner.stay((await import("./detach.ts")).offerOf(this.settings), options);
  }

  async workUntilIdle(id: string): Promise<void> {
    const { runner, find, settings } = this.#runtime;
    await runner.workUntilIdle(await find(id), (await import("./detach.ts")).offerOf(settings));
  }

  async drain(ms: number): Promise<void> {
    if (!this.#closing) await this.#runtime.runner.drain(ms);
  }

  close(): Promise<void> {
    const { watches, runner, observer, store, toolbox } = this.#runtime;
    watches.close();
    this.#closing ??= runner
      .close()
      // The last spans go out once nothing more can end, and while the store is still open.
      .finally(() => observer.close())
      .finally(() => toolbox.servers.close())
      .then(() => store.close());
    return this.#closing;
  }
}
