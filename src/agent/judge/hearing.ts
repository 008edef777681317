import { hasCode, messageOf } from "../../core/errors.ts";
import type { TaskEvent } from "../../core/events.ts";
import type { Model } from "../../core/model.ts";
import type { Mask } from "../../core/secrets.ts";
import type { TaskSpec } from "../../core/task.ts";
import type { TaskContext } from "../../core/worker.ts";
import { type Ruling, ruleOn, type Submitted } from "../../verify/citations.ts";
import type { OpenQuestion, Work } from "../../verify/work.ts";
import { createAgent } from "../agent.ts";
import { Bench } from "./bench.ts";
import { eventsOf, type JudgeJournal, openContext } from "./context.ts";
import { type Changes, digest, dossier } from "./dossier.ts";
import { evidenceOf } from "./evidence.ts";
import { INSTRUCTIONS, REMINDER } from "./prompt.ts";
import { CLOSING_STEPS, SUBMIT, submitTool, toolsForLooking } from "./tools.ts";

export interface JudgeOptions {
  readonly model: Model;
  readonly mask: Mask;
  /** The worker had one. */
  readonly hasTerminal: boolean;
  readonly journal: JudgeJournal;
}

/** The result of `submit_verdicts`, and so all that a new runner needs to know of it. */
interface Receipt {
  readonly rulings: Readonly<Record<string, Ruling>>;
  /** Present while the judge may still mend. */
  readonly next?: string;
}

export interface Heard {
  readonly rulings: Receipt["rulings"];
  /** Why the model could not go on. */
  readonly failure?: string;
}

const BASE_STEPS = 10;
const STEPS_PER_BULLET = 2;
const MOST_BRIEF_CHARS = 120_000;
const MEND =
  "You have one chance to mend the rejected verdicts. Look again if you need to, then submit those again, with citations that hold or as UNSURE.";

/** A third of the window, at three characters a token. */
export const briefChars = ({ contextLength }: Model): number => Math.min(contextLength, MOST_BRIEF_CHARS);

const lastReceipt = (events: readonly TaskEvent[]): Receipt | undefined =>
  events
    .flatMap((event) => (event.type === "tool.finished" && event.name === SUBMIT ? [JSON.parse(event.output)] : []))
    .findLast((result) => result.rulings);

/** One fresh agent judges some of the bullets, going on from whatever the journal has of it. */
export async function hear(
  work: Work,
  changes: Changes,
  questions: readonly OpenQuestion[],
  { model, mask, hasTerminal, journal }: JudgeOptions,
): Promise<Heard> {
  const requirements = questions.map(({ requirement }) => requirement);
  // Findings are left out, since they hold timings that differ from run to run.
  const title = `judge-${digest([changes.identity, requirements])}`;
  const events = eventsOf(journal.earlier, title);
  const evidence = evidenceOf(work, changes, events, mask);

  function receive(submitted: readonly Submitted[]): Receipt {
    const earlier = lastReceipt(events);
    if (earlier && !earlier.next) return earlier;
    const rulings = { ...earlier?.rulings };
    for (const requirement of requirements) {
      const stands = rulings[requirement.id] && !submitted.some(({ claim_id }) => claim_id === requirement.id);
      if (!stands) rulings[requirement.id] = ruleOn(requirement, submitted, evidence);
    }
    return !earlier && Object.values(rulings).some(({ rejected }) => rejected) ? { rulings, next: MEND } : { rulings };
  }

  function isDone({ state }: TaskContext): boolean {
    const receipt = lastReceipt(events);
    return (receipt !== undefined && !receipt.next) || state.steps >= state.spec.maxIterations;
  }

  // Whoever may not have a check run may not talk the judge into running it either.
  const bench = hasTerminal && work.canRunCommands ? new Bench(work.workspace, work.signal) : undefined;
  const tools = [...toolsForLooking(bench, changes.answerIsTheWork ? work.answer : undefined), submitTool(receive)];
  const { cwd, policy } = work.workspace;
  const spec: TaskSpec = {
    brief: { title, text: dossier(work, changes, questions, briefChars(model), mask), requirements: [], fields: {} },
    door: "judge",
    grants: {
      cwd,
      sandbox: policy.sandbox,
      network: policy.network,
      writable: [],
      hidden: [],
      env: {},
      envPassthrough: [],
    },
    tools: tools.map(({ name }) => name),
    depth: 0,
    maxIterations: BASE_STEPS + STEPS_PER_BULLET * questions.length + CLOSING_STEPS,
    maxLoops: 0,
    budget: journal.budget,
  };
  const task = await openContext(work, spec, events, journal);
  const agent = createAgent({
    modelFor: () => model,
    toolsFor: () => tools,
    systemPromptFor: () => INSTRUCTIONS,
    isDone,
    mask,
  });

  let failure: string | undefined;
  try {
    if (!task.state.ending) {
      await agent.run(task);
      if (!isDone(task) && !lastReceipt(events) && !task.state.repaired) {
        await task.record({ type: "message.sent", cause: "repair", text: REMINDER });
        await agent.run(task);
      }
      await task.record({ type: "worker.finished", ending: { reason: "completed" } });
    }
  } catch (error) {
    work.signal.throwIfAborted();
    if (!hasCode(error, "model_failed", "context_overflow", "budget_spent", "invalid_input", "invalid_config"))
      throw error;
    failure = messageOf(error);
  } finally {
    await bench?.clear();
  }
  return { rulings: lastReceipt(events)?.rulings ?? {}, failure };
}
