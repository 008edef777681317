import { existsSync } from "node:fs";
import { createAgent } from "../agent/agent.ts";
import { systemPrompt } from "../agent/prompt.ts";
import type { Store } from "../core/store.ts";
import type { TaskContext } from "../core/worker.ts";
import type { Crew } from "../engine/crew.ts";
import { discardScratch } from "../host/workspace.ts";
import { memoryFor } from "../tools/memory.ts";
import { loadRemoteWork } from "./remote/grants.ts";
import type { Setup } from "./setup.ts";

/** Gives the engine its worker and its verifier. */
export function assembleCrew(setup: Setup, store: Store): Crew {
  const { settings, toolbox, mask, modelNamed } = setup;
  const loadVerifier = () => import("./verify/verification.ts");
  const agent = createAgent({
    mask,
    modelFor: (spec) => modelNamed(spec.model),
    toolsFor: (spec, signal) => toolbox.load(spec.tools, signal),
    systemPromptFor: (task) =>
      systemPrompt(task, settings.home, task.state.spec.tools.includes("memory") ? memoryFor(settings.home) : ""),
  });
  const workerOf = ({ state: { spec } }: TaskContext) => (spec.worker ? setup.workerNamed(spec.worker) : agent);
  /** A task can be stopped from a process that lacks its worker, and so holds nothing of it. */
  function workerIfAny(task: TaskContext) {
    try {
      return workerOf(task);
    } catch {
      return undefined;
    }
  }
  return {
    mask,
    worker: { run: (task) => workerOf(task).run(task) },
    verifier: {
      async verify(task, signal) {
        const remote = await workerOf(task).verify?.(task, signal);
        if (remote) return remote;
        const { verifyTask, journalWithin } = await loadVerifier();
        return verifyTask(setup, store, task, journalWithin(task), signal);
      },
      async correctionFor({ state }, report) {
        return (await loadVerifier()).correctionFor(report, state.spec.brief.requirements);
      },
    },
    checkOutput: async (schema, answer) => (await import("../verify/output-schema.ts")).checkOutput(schema, answer),
    async prepare(task) {
      const { state, workspace, signal } = task;
      const { worktree, remote } = state.spec;
      if (remote) await (await loadRemoteWork(setup, task, remote)).arrive();
      if (!worktree) return;
      const { ensureWorktree } = await import("../host/worktree.ts");
      await ensureWorktree({ worktree, workspace, signal, setup: settings.config.worktree.setup });
    },
    async cleanUp(task) {
      const { state, workspace } = task;
      const { worktree, remote, brief, worker } = state.spec;
      await workerIfAny(task)?.release?.(task);
      if ((worker || state.files.commands.length > 0) && existsSync(workspace.records)) {
        await (await import("../host/command.ts")).endProcesses(workspace);
        await discardScratch(workspace);
      }
      if (remote) await (await loadRemoteWork(setup, task, remote)).publish();
      if (!worktree || !existsSync(worktree.path)) return;
      await (await import("../host/worktree.ts")).saveWorktree({ worktree, workspace, message: brief.title });
    },
  };
}
