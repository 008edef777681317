import { existsSync } from "node:fs";
import { createAgent } from "../agent/agent.ts";
import { systemPrompt } from "../agent/prompt.ts";
import { answerOf } from "../core/answer.ts";
import type { Crew } from "../engine/carry.ts";
import { discardScratch } from "../host/workspace.ts";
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
      systemPromptFor: (task) => systemPrompt(task, settings.home),
    }),
    verifier: {
      async verify({ state, workspace }, signal) {
        return (await loadVerifier()).verifyWork({
          requirements: state.spec.brief.requirements,
          workspace,
          baseline: state.snapshot,
          answer: answerOf(state),
          canRunCommands: state.spec.depth === 0 || state.spec.tools.includes("terminal"),
          checks: settings.config.verify.checks,
          mask,
          signal,
        });
      },
      async correctionFor({ state }, report) {
        return (await loadVerifier()).correctionFor(report, state.spec.brief.requirements);
      },
    },
    async cleanUp({ state, workspace }) {
      if (state.files.commands.length === 0 || !existsSync(workspace.records)) return;
      await (await import("../host/command.ts")).endProcesses(workspace);
      await discardScratch(workspace);
    },
  };
}
