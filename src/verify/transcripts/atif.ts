import { costOf, Draft, type Format } from "./draft.ts";
import { idOf, isRow, type Row, rowOf, rowsOf, stringOf, sumOf, textOf, timeOf } from "./values.ts";

function readTrajectory(draft: Draft, trajectory: Row, child?: string): void {
  const model = rowOf(trajectory.agent).model_name;
  const steps = rowsOf(trajectory.steps);
  const totals = rowOf(trajectory.final_metrics);
  const prompt = sumOf(totals.total_prompt_tokens);
  const usd = sumOf(totals.total_cost_usd);
  const hasTotals = prompt + usd > 0;

  steps.forEach((step, index) => {
    const place = { index, at: timeOf(step.timestamp), child };
    const calls = rowsOf(step.tool_calls);
    draft.facts.startedAt ??= place.at;
    draft.say(step.source === "agent" ? "assistant" : step.source, textOf(step.message), place);
    for (const call of calls) draft.call(idOf(call.tool_call_id), call.function_name, call.arguments, place);
    for (const result of rowsOf(rowOf(step.observation).results)) {
      const id = idOf(result.source_call_id);
      if (id || step.source === "agent") draft.result(id, textOf(result.content), place);
    }
    if (hasTotals || !isRow(step.metrics)) return;
    const { prompt_tokens, completion_tokens, cost_usd } = step.metrics;
    const spent = { prompt: sumOf(prompt_tokens), completion: sumOf(completion_tokens), usd: sumOf(cost_usd) };
    draft.charge(costOf(step.model_name ?? model, undefined, spent));
  });
  const requests = steps.filter(({ source }) => source === "agent").length;
  const completion = sumOf(totals.total_completion_tokens);
  if (hasTotals) draft.charge(costOf(model, undefined, { prompt, completion, usd, requests }));
  if (trajectory.continued_trajectory_ref) draft.gaps.add("The trajectory goes on in another file.");
  for (const inner of rowsOf(trajectory.subagent_trajectories)) {
    const id = idOf(inner.trajectory_id ?? inner.session_id) ?? `child-${draft.children.size + 1}`;
    draft.children.add(id);
    readTrajectory(draft, inner, id);
  }
}

/** Harbor's Agent Trajectory Interchange Format. */
export const atif: Format = {
  recognises: (row) =>
    Array.isArray(row.steps) && (isRow(row.agent) || /^ATIF/.test(stringOf(row.schema_version) ?? "")),
  open() {
    const draft = new Draft();
    return {
      push: (row) => readTrajectory(draft, row),
      transcript: () => draft.finish("atif", { childrenComeLast: true }),
    };
  },
};
