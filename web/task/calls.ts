import type { ToolCall } from "../../src/core/message.ts";
import type { GradedClaim } from "../../src/core/report.ts";
import { oneLine } from "../lib/format.ts";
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

function groupByText<Item>(items: readonly Item[], textOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const text = oneLine(textOf(item), 80);
    const group = groups.get(text) ?? [];
    group.push(item);
    groups.set(text, group);
  }
  return groups;
}

/**
 * The step that each tool claim is about, by the claim's id. A report also counts the calls of children and of earlier
 * tasks, which are not in this transcript. Where that leaves any doubt, a claim gets no step rather than a wrong one.
 */
export function callsOfClaims(claims: readonly GradedClaim[], steps: readonly Step[]): Map<string, Step> {
  const calls = steps.filter((step): step is CallStep => step.kind === "call" && !step.byJudge);
  const found = new Map<string, Step>();
  function pair(some: readonly GradedClaim[], own: readonly CallStep[] = []) {
    if (some.length !== own.length) return;
    some.forEach((claim, at) => {
      const step = own[at];
      if (step && claim.text.startsWith(`${step.call.name}:`)) found.set(claim.id, step);
    });
  }
  pair(claims, calls);
  const byText = groupByText(calls, ({ call }) => `${call.name}: ${subjectOf(call)}`);
  for (const [text, same] of groupByText(claims, (claim) => claim.text)) pair(same, byText.get(text));
  return found;
}
