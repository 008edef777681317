import type { ModelCost } from "../../core/cost.ts";
import { DeputeError } from "../../core/errors.ts";
import type { HermesSession, Transcript } from "../../core/transcript.ts";
import { costOf, Draft, type Format } from "./draft.ts";
import { callsOf, readChatMessage } from "./openai-chat.ts";
import { idOf, numberOf, type Row, rowsOf, stringOf, sumOf, timeOf } from "./values.ts";

function costsOf(session: Row): ModelCost[] {
  if (Array.isArray(session.model_costs)) {
    return rowsOf(session.model_costs).map((cost) => ({
      ...costOf(cost.model, cost.provider, {
        prompt: sumOf(cost.promptTokens),
        completion: sumOf(cost.completionTokens),
        requests: sumOf(cost.requests),
      }),
      estimatedUsd: numberOf(cost.estimatedUsd) ?? null,
      unmeteredRequests: sumOf(cost.unmeteredRequests),
    }));
  }
  const prompt = sumOf(session.input_tokens, session.cache_read_tokens, session.cache_write_tokens);
  const completion = sumOf(session.output_tokens);
  const isPriced = session.cost_source !== "none" && session.cost_status !== "unknown";
  const usd = isPriced ? sumOf(session.actual_cost_usd) || sumOf(session.estimated_cost_usd) : 0;
  if (prompt + completion + usd === 0 && session.billing_provider !== "moa") return [];
  const requests = sumOf(session.api_call_count) || 1;
  return [costOf(session.model, session.billing_provider, { prompt, completion, usd, requests })];
}

/** Parents before their children, each with the id that marks its calls as a child's. */
function treeOf(rows: readonly Row[]): { session: Row; child?: string }[] {
  // A session that was exported twice is two snapshots, and the later holds the earlier.
  const byId = new Map(rows.map((row) => [idOf(row.id ?? row.session_id), row]));
  const childrenOf = new Map<Row | undefined, Row[]>();
  for (const session of byId.values()) {
    const parent = session.parent_session_id ? byId.get(idOf(session.parent_session_id)) : undefined;
    const siblings = childrenOf.get(parent) ?? [];
    siblings.push(session);
    childrenOf.set(parent, siblings);
  }
  const tree: { session: Row; child?: string }[] = (childrenOf.get(undefined) ?? []).map((session) => ({ session }));
  const roots = tree.length;
  for (const parent of tree) {
    for (const session of childrenOf.get(parent.session) ?? []) {
      // Hermes also starts a linked session when it compresses a long one.
      const continues = parent.session.end_reason === "compression" && session.source !== "subagent";
      tree.push({ session, child: continues ? parent.child : (idOf(session.id) ?? "child") });
    }
  }
  if (roots === 1 && tree.length === byId.size) return tree;
  const next = "Export one, with --session-id.";
  throw new DeputeError("invalid_input", `The transcript's ${byId.size} sessions are not one piece of work. ${next}`);
}

function read(rows: readonly Row[]): Transcript {
  const draft = new Draft();
  let index = 0;
  for (const { session, child } of treeOf(rows)) {
    let at = timeOf(session.started_at);
    if (child) draft.children.add(child);
    draft.facts.startedAt ??= at;
    draft.facts.cwd ??= stringOf(session.cwd);
    for (const cost of costsOf(session)) draft.charge(cost);
    const messages = rowsOf(session.messages);
    let calls = 0;
    for (const message of messages) {
      at = timeOf(message.timestamp) ?? at;
      calls += callsOf(message).length;
      const isRewound = (message.active === 0 || message.active === false) && !message.compacted;
      if (!isRewound) readChatMessage(draft, message, { index, at, child });
      else if (callsOf(message).length > 0) draft.gaps.add("Calls were rewound, and their effects may remain.");
      index++;
    }
    if (messages.length === 0) draft.gaps.add("A session has no messages.");
    if (calls < sumOf(session.tool_call_count)) draft.gaps.add("A session counts more calls than it holds.");
  }
  return draft.finish("hermes", { childrenComeLast: true });
}

export const readSessions = (sessions: readonly HermesSession[]): Transcript => read(rowsOf(sessions));

export const hermes: Format = {
  recognises: (row) =>
    ("id" in row || "session_id" in row) &&
    ("message_count" in row || "tool_call_count" in row || (Array.isArray(row.messages) && !row.trajectory_format)),
  open() {
    const sessions: Row[] = [];
    return { push: (row) => void sessions.push(row), transcript: () => read(sessions) };
  },
};
