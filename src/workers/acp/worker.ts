import { addAbortListener } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { PromptResponse } from "@agentclientprotocol/sdk";
import type { Mask } from "../../core/secrets.ts";
import type { Ending } from "../../core/task.ts";
import type { TaskContext, Worker } from "../../core/worker.ts";
import { type Program, workspaceOf } from "../program.ts";
import { answered, openTurn, type Turn } from "../turn.ts";
import { Agent, type AgentSettings, type Limits, Silence } from "./agent.ts";
import { closeOpenCalls, TurnJournal } from "./journal.ts";
import { openSession, promptFor } from "./session.ts";

export interface AcpWorkerOptions {
  readonly program: Program;
  readonly mask: Mask;
  readonly limits?: Partial<Limits>;
}

const LIMITS: Limits = { startMs: 30_000, garbageMs: 8000, silenceMs: 15 * 60_000, graceMs: 3000 };

const ENDINGS: Record<string, Ending> = {
  end_turn: { reason: "completed" },
  max_tokens: { reason: "error", error: "The agent ran out of tokens before it finished.", truncated: true },
  max_turn_requests: { reason: "max_iterations", error: "The agent reached its own limit of steps.", truncated: true },
  refusal: { reason: "error", error: "The agent refused to go on." },
  cancelled: { reason: "interrupted", error: "The agent cancelled its turn.", truncated: true },
};

/** After a stop, the last words in the journal are no answer. */
const RESUMED: Turn = { key: "resumed", text: "Go on with the task.", images: [], isFirst: false };

async function start(task: TaskContext, settings: AgentSettings): Promise<Agent> {
  const { program } = settings;
  const { startPiped } = await import("../../host/piped.ts");
  const child = await startPiped(workspaceOf(program, task.workspace), program.command, program.args);
  // Node drops the output of a child that exits with nobody reading.
  const hold = () => {};
  child.stdout.on("readable", hold);
  // Loaded only now, while the agent is starting too.
  const sdk = await import("@agentclientprotocol/sdk");
  child.stdout.off("readable", hold);
  return new Agent(sdk, child, settings);
}

/** Asks the agent to stop when the task does, and ends it if it has not after the grace period. */
function cancelOnStop(task: TaskContext, agent: Agent, graceMs: number): () => void {
  let timer: NodeJS.Timeout | undefined;
  const listener = addAbortListener(task.signal, () => {
    if (agent.turn) agent.connection.agent.notify("session/cancel", { sessionId: agent.sessionId }).catch(() => {});
    timer = setTimeout(() => agent.connection.close(), agent.turn && !task.released.aborted ? graceMs : 0);
  });
  return () => {
    listener[Symbol.dispose]();
    clearTimeout(timer);
  };
}

async function takeTurn(task: TaskContext, agent: Agent, turn: Turn, { mask, limits }: AgentSettings): Promise<Ending> {
  const journal = new TurnJournal(task, mask);
  const unwatch = cancelOnStop(task, agent, limits.graceMs);
  let response: PromptResponse | undefined;
  let ending: Ending;
  try {
    const remembers = agent.sessionId !== "" || (await openSession(agent, task));
    const prompt = await promptFor(agent, task, turn, remembers);
    task.signal.throwIfAborted();
    // The SDK hands updates over later than answers: those of a replay, or of the turn, may still be on their way.
    await nextTurn();
    agent.turn = journal;
    const { sessionId } = agent;
    response = await agent.answerTo(agent.connection.agent.request("session/prompt", { sessionId, prompt }));
    await nextTurn();
    ending = ENDINGS[response.stopReason] ?? { reason: "error", error: `The agent stopped: ${response.stopReason}.` };
  } catch (error) {
    const reason = error instanceof Silence && agent.turn ? "timeout" : "error";
    ending = task.state.stop ?? { reason, error: (await agent.failure(error)).message };
  } finally {
    unwatch();
  }
  const wasPrompted = agent.turn !== undefined;
  agent.turn = undefined;
  agent.images = undefined;
  task.released.throwIfAborted();
  if (!wasPrompted) return ending;

  const text = await journal.close();
  const { charge, note } = journal.bill(response);
  // In one write with the answer, so that a crash cannot turn a partial answer into a whole one.
  const events = answered(task.state, text, [charge]).filter(
    ({ type }) => type === "cost.reported" || ending.reason === "completed" || text !== "",
  );
  const stop = ending.reason === "completed" ? undefined : task.state.stop;
  await task.record(note, { type: "worker.noted", notes: { acpEnding: stop ? null : { ...ending } } }, ...events);
  return stop ?? ending;
}

/** Hands a task to a program that speaks the Agent Client Protocol. The program stays up until `release`. */
export function createAcpWorker({ program, mask, limits }: AcpWorkerOptions) {
  const settings = { program, mask, limits: { ...LIMITS, ...limits } };
  const agents = new Map<string, Agent>();

  async function release({ id }: Pick<TaskContext, "id">): Promise<void> {
    const agent = agents.get(id);
    agents.delete(id);
    await agent?.stop();
  }

  async function agentFor(task: TaskContext): Promise<Agent> {
    const kept = agents.get(task.id);
    if (kept?.isAlive) return kept;
    await release(task);
    const agent = await start(task, settings);
    agents.set(task.id, agent);
    addAbortListener(task.released, () => void agent.stop().catch(() => {}));
    return agent;
  }

  async function run(task: TaskContext): Promise<Ending> {
    const turn = openTurn(task);
    const { acpEnding } = task.state.notes as { acpEnding?: Ending | null };
    if (!turn && acpEnding) return acpEnding;
    if (task.state.stop) return task.state.stop;
    if (task.state.openCalls.size > 0) await task.record(...closeOpenCalls(task));
    await task.beforeEffect();
    let ending: Ending | undefined;
    try {
      ending = await takeTurn(task, await agentFor(task), turn ?? RESUMED, settings);
      return ending;
    } finally {
      if (ending?.reason !== "completed") await release(task);
    }
  }

  return { kind: "acp", run, release } satisfies Worker;
}
