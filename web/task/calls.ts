import type { ToolCall } from "../../src/core/message.ts";
import type { GradedClaim } from "../../src/core/report.ts";
import type { CallStep, Step } from "./steps.ts";

/** Arguments and results are usually JSON objects. Anything else is one field, `text`. */
export function fieldsOf(json: string): Record<string, unknown> {
  try {
    const value: unknown = JSON.parse(json);
    return typeof value === "object" && value !== null && !Array.isArray(value) ? { ...value } : { text: value };
  } catch {
    return { text: json };
  }
}

/** What a call is about, such as its command or its file. */
export function subjectOf(call: ToolCall): string {
  const { command, path, file_path } = fieldsOf(call.arguments);
  const subject = command ?? path ?? file_path;
  return typeof subject === "string" ? subject : call.arguments;
}

export function failureOf(output: string): string | undefined {
  const { exit_code, error } = fieldsOf(output);
  if (typeof exit_code === "number" && exit_code !== 0) return `exit ${exit_code}`;
  return error ? "error" : undefined;
}

function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

/**
 * The step that each tool claim is about, by the claim's id. Some models use a call's id again, even in the children and
 * earlier tasks that a report also counts. Where that leaves any doubt, a claim gets no step rather than a wrong one.
 */
export function callsOfClaims(claims: readonly GradedClaim[], steps: readonly Step[]): Map<string, Step> {
  const calls = steps.filter((step): step is CallStep => step.kind === "call" && !step.byJudge);
  const byId = groupBy(calls, ({ call }) => call.id);
  const found = new Map<string, Step>();
  for (const [callId, same] of groupBy(claims, ({ callId = "" }) => callId)) {
    const own = byId.get(callId);
    if (own?.length !== same.length) continue;
    for (const [at, { id }] of same.entries()) {
      const step = own[at];
      if (step) found.set(id, step);
    }
  }
  return found;
}
