import { costOfCharge, type ModelCost, sumByModel } from "../../core/cost.ts";
import { chargeOf } from "../../core/fold.ts";
import type { ToolCall } from "../../core/message.ts";
import type { Outcome } from "../../core/task.ts";
import { oneLine } from "../../core/text.ts";
import type { TreeEvent } from "../../library/api.ts";
import { count } from "../format.ts";

/** What the live tree knows of one task. */
export interface Agent {
  readonly id: string;
  title: string;
  /** What it is doing when no call is open. */
  phase: string;
  calls: readonly ToolCall[];
  corrections: number;
  /** Its own, without its children's. */
  costs: readonly ModelCost[];
  startedAt?: number;
  ended?: { readonly at: number; readonly outcome: Pick<Outcome, "exit_reason" | "error" | "report"> };
  parent?: Agent;
  readonly children: Agent[];
}

/** Folds events into agents. A child's events may come before its parent's word of it. */
export function createTree(rootIds: readonly string[]) {
  const agents = new Map<string, Agent>();

  function agentOf(id: string): Agent {
    const agent = agents.get(id) ?? {
      id,
      title: "",
      phase: "starting",
      calls: [],
      corrections: 0,
      costs: [],
      children: [],
    };
    agents.set(id, agent);
    return agent;
  }

  function add(event: TreeEvent): void {
    const agent = agentOf(event.taskId);
    const charge = chargeOf(event);
    if (charge) agent.costs = sumByModel([...agent.costs, costOfCharge(charge)]);
    switch (event.type) {
      case "task.submitted":
        agent.title = oneLine(event.spec.brief.title);
        agent.startedAt = event.at;
        if (event.spec.interactive) agent.phase = "thinking";
        break;
      case "task.resumed":
        agent.phase = "thinking";
        agent.ended = undefined;
        break;
      case "model.replied":
        agent.calls = event.message.calls;
        agent.phase = "thinking";
        break;
      case "model.retried":
        agent.phase = `retrying: ${oneLine(event.cause)}`;
        break;
      case "tool.finished":
        agent.calls = agent.calls.filter((call) => call.id !== event.callId);
        break;
      case "children.spawned":
        for (const child of event.children.map(agentOf)) {
          child.parent = agent;
          agent.children.push(child);
        }
        break;
      case "worker.finished":
        agent.phase = "checking the result";
        break;
      case "message.sent":
        agent.phase = "thinking";
        if (event.cause === "correction") agent.phase = `sent back (${count(++agent.corrections, "correction")})`;
        break;
      case "stop.requested":
        agent.calls = [];
        agent.phase = "stopping";
        break;
      case "task.settled":
        agent.ended = { at: event.at, outcome: event.outcome };
        break;
    }
  }

  return { roots: rootIds.map(agentOf), agentOf, add };
}
