import { costOf, Draft, type Format, type Place, UNSEEN_CHILDREN } from "./draft.ts";
import { idOf, numberOf, type Row, rowOf, stringOf, sumOf, textOf } from "./values.ts";

const NOT_CALLS = new Set<unknown>(["reasoning", "todo_list", "error", "user_message"]);

export const codexExec: Format = {
  recognises: ({ type }) => /^(thread|turn|item)\.(started|completed)$/.test(stringOf(type) ?? ""),
  open() {
    const draft = new Draft();
    // Item ids start again when a thread is resumed, so only those still open are known.
    const open = new Set<string | undefined>();
    let thread = "";

    function readItem(item: Row, isComplete: boolean, place: Place) {
      const type = item.type ?? item.item_type;
      if (NOT_CALLS.has(type)) return;
      if (type === "agent_message" || type === "assistant_message")
        return draft.say("assistant", textOf(item.text), place);
      // A resumed thread can direct a child that an earlier stream spawned.
      if (type === "collab_tool_call") draft.gaps.add(UNSEEN_CHILDREN);
      const id = idOf(item.id);
      const { command, changes, query, prompt } = item;
      if (!open.has(id))
        draft.call(id, item.tool ?? type, item.arguments ?? { command, changes, query, prompt }, place);
      open.add(id);
      if (!isComplete) return;
      open.delete(id);
      const output = textOf(item.aggregated_output ?? rowOf(item.result).content ?? item.error ?? item.status);
      const error = item.status === "failed" || item.status === "declined";
      draft.result(id, output, place, () => ({ exitCode: numberOf(item.exit_code), error }));
    }

    return {
      push(row, index) {
        if (row.type === "thread.started") {
          thread = idOf(row.thread_id) ?? "";
          open.clear();
        } else if (row.type === "turn.completed") {
          draft.midTurn = false;
          const usage = rowOf(row.usage);
          const tokens = { prompt: sumOf(usage.input_tokens), completion: sumOf(usage.output_tokens) };
          if (row.usage) draft.costs.set(thread, costOf(undefined, undefined, tokens));
        } else if (row.type === "turn.failed") draft.caveats.add("A turn ended in an error.");
        else if (row.type === "turn.started") draft.midTurn = true;
        else if (row.item) readItem(rowOf(row.item), row.type === "item.completed", { index });
      },
      transcript: () => draft.finish("codex-exec-json"),
    };
  },
};
