import { parseJson } from "../../core/json.ts";
import { costOf, Draft, type Format, type Place } from "./draft.ts";
import { resultIn } from "./results.ts";
import { idOf, isRow, numberOf, type Row, rowOf, rowsOf, sumOf, textOf } from "./values.ts";

export function callsOf(message: Row): Row[] {
  if (isRow(message.function_call)) return [{ function: message.function_call }];
  return rowsOf(typeof message.tool_calls === "string" ? parseJson(message.tool_calls) : message.tool_calls);
}

export function readChatMessage(draft: Draft, message: Row, place: Place): void {
  const { role, content } = message;
  if (role === "tool" || role === "function") {
    const exitCode = numberOf(rowOf(message.extra).returncode);
    const read = exitCode === undefined ? resultIn : () => ({ exitCode });
    draft.result(idOf(message.tool_call_id), textOf(content), place, read);
    return;
  }
  draft.say(role, textOf(content), place);
  if (
    rowsOf(content).some(({ type }) => type === "tool_use") ||
    rowsOf(rowOf(message.extra).actions).length > callsOf(message).length
  ) {
    draft.gaps.add("Some calls are not recorded as tool_calls.");
  }
  if (role !== "assistant") return;
  for (const call of callsOf(message)) {
    const { name, arguments: args, input } = rowOf(call.function ?? call.custom ?? call);
    draft.call(idOf(call.call_id) ?? idOf(call.id), name, args ?? input, place);
  }
}

const forcedOutputOf = ({ response_format: format }: Row) =>
  rowOf(format).type === "json_schema" ? "response_format" : undefined;

/** A list of messages, one message a line, or an object with `messages`, as mini-swe-agent saves. */
export const openaiChat: Format = {
  recognises: (row) => [row, ...rowsOf(row.messages)].some(({ role }) => typeof role === "string"),
  open() {
    const draft = new Draft();
    let index = 0;
    let conversations = 0;
    function read(message: Row) {
      const place = { index: index++ };
      const extra = rowOf(message.extra);
      const { usage, model } = rowOf(extra.response);
      if (isRow(usage)) {
        const tokens = { prompt: sumOf(usage.prompt_tokens), completion: sumOf(usage.completion_tokens) };
        draft.charge(costOf(model, undefined, { ...tokens, usd: sumOf(extra.cost) }));
      }
      if (message.role !== "exit") readChatMessage(draft, message, place);
      else if (extra.exit_status === "Submitted") draft.result(undefined, textOf(message.content), place, () => ({}));
    }
    return {
      push(row) {
        if (!Array.isArray(row.messages)) return read(row);
        if (++conversations > 1) draft.gaps.add("The file holds several conversations, which were read as one.");
        draft.facts.forcedOutput = forcedOutputOf(row);
        rowsOf(row.messages).forEach(read);
        const { instance_cost, api_calls } = rowOf(rowOf(row.info).model_stats);
        if (draft.costs.size > 0 || !instance_cost) return;
        draft.costs.set("", costOf(row.model, undefined, { usd: sumOf(instance_cost), requests: sumOf(api_calls) }));
      },
      transcript: () => draft.finish("openai-chat"),
    };
  },
};
