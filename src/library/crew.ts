import { existsSync } from "node:fs";
import { createAgent } from "../agent/agent.ts";
import { systemPrompt } from "../agent/prompt.ts";
import { answerOf } from "../core/answer.ts";
import type { Crew } from "../engine/crew.ts";
import { discardScratch } from "../host/workspace.ts";
import { memoryFor } from "./outward-tools.ts";
import type { Setup } from "./setup.ts";

/** Gives the engine its worker and its verifier. */
export function assembleCrew({ settings, toolbox, mask, modelNamed }: Setup): Crew {
  const loadVerifier = () => import("../verify/index.ts");
  return {
    mask,
    worker: createAgent({
      mask,
      modelFor: (spec) => modelNamed(spec.model),
      toolsFor: (spec) => toolbox.get(spec.tools),
      systemPromptFor: (task) =>
        systemPrompt(task, settings.home, task.state.spec.tools.includes("memory") ? memoryFor(settings.home) : ""),
    }),
    verifier: {
      async verify({ state, workspace }, signal) {
        return (await loadVerifier()).verifyWork({
          requirements: state.spec.brief.requirements,
          workspace,
          baseline: state.snapshot,
          answer: answerOf(state),
          canRunCommands: !state.spec.checksRunNothing,
          checks: settings.config.verify.checks,
          mask,
          signal,
        });
      },
      async correctionFor({ state }, report) {
        return (await loadVerifier()).correctionFor(report, state.spec.brief.requirements);
      },
    },
    checkOutput: async (schema, answer) => (await import("../verify/output-schema.ts")).checkOutput(schema, answer),
    async prepare({ state, workspace, signal }) {
      const { worktree } = state.spec;
      if (!worktree) return;
      const { ensureWorktree } = await import("../host/worktree.ts");
      await ensureWorktree({ worktree, workspace, signal, setup: settings.config.worktree.setup });
    },
    async cleanUp({ state, workspace }) {
      const { worktree, brief } = state.spec;
      if (state.files.commands.length > 0 && existsSync(workspace.records)) {
        await (await import("../host/command.ts")).endProcesses(workspace);
        await discardScratch(workspace);
      }
      if (!worktree || !existsSync(worktree.path)) return;
      await (await import("../host/worktree.ts")).saveWorktree({ worktree, workspace, message: brief.title });
    },
  };
}
