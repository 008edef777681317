import { costOf, Draft, type Format, type Place } from "./draft.ts";
import { resultIn } from "./results.ts";
import { idOf, isRow, numberOf, type Row, rowOf, stringOf, sumOf, textOf, timeOf } from "./values.ts";

/** Text that Codex itself puts in the user's turn. */
const INJECTED = /^\s*(# AGENTS\.md|<(environment_context|user_instructions|permissions))/;

/** The thread that spawned this one, by its `session_meta`. Reviews and the user's own forks have none. */
export const spawnerOf = (meta: Row): string | undefined =>
  idOf(rowOf(rowOf(rowOf(meta.source).subagent).thread_spawn).parent_thread_id);

/** Children's rollouts may follow their parent's. A forked child's begins with a replay of its parent's rows. */
export const codexRollout: Format = {
  recognises: ({ type, payload }) =>
    isRow(payload) && /^(session_meta|response_item|event_msg|turn_context)$/.test(stringOf(type) ?? ""),
  open() {
    const draft = new Draft();
    const endings = new Map<string | undefined, Row>();
    const threads = new Set<string | undefined>();
    /** The thread in which each call, and each total of tokens, was first seen. */
    const owners = new Map<string, string | undefined>();
    let child: string | undefined;
    let spent = { prompt: 0, completion: 0 };
    let model: unknown;
    let provider: unknown;

    function isReplay(key: string): boolean {
      if (!owners.has(key)) owners.set(key, child);
      return owners.get(key) !== child;
    }

    function readMeta(meta: Row) {
      const id = idOf(meta.id);
      if (id && !threads.has(id) && spawnerOf(meta) && threads.has(spawnerOf(meta))) {
        child = id;
        draft.children.add(id);
        spent = { prompt: 0, completion: 0 };
      }
      threads.add(id);
      provider = meta.model_provider;
      if (child) return;
      draft.facts.cwd ??= stringOf(meta.cwd);
      draft.facts.commit ??= stringOf(rowOf(meta.git).commit_hash);
    }

    function readItem(item: Row, place: Place) {
      const type = stringOf(item.type) ?? "";
      const id = idOf(item.call_id ?? item.id);
      if (id && isReplay(id)) return;
      if (type === "message") {
        const text = textOf(item.content);
        if (!INJECTED.test(text)) draft.say(item.role, text, place);
      } else if (type.endsWith("_call_output")) {
        const exitCode = numberOf(endings.get(id)?.exit_code);
        draft.result(id, textOf(item.output), place, (output, asked) =>
          exitCode === undefined ? resultIn(output, asked) : { exitCode },
        );
      } else if (type === "web_search_call") {
        draft.call(id, "web_search", item.action, place);
        draft.result(id, "", place);
      } else if (/^(function|custom_tool|local_shell)_call$/.test(type)) {
        draft.call(id, item.name ?? "local_shell", item.arguments ?? item.input ?? item.action, place);
        if (item.name === "exec") draft.gaps.add("The calls made inside exec scripts are not recorded one by one.");
      }
    }

    /** Totals are cumulative, so the model in use is charged with their growth. */
    function readUsage(total: Row) {
      const prompt = sumOf(total.input_tokens) - spent.prompt;
      const completion = sumOf(total.output_tokens) - spent.completion;
      if (prompt < 0 || completion < 0 || prompt + completion === 0) return;
      spent.prompt += prompt;
      spent.completion += completion;
      if (isReplay(`${spent.prompt} ${spent.completion}`)) return;
      draft.charge(costOf(model, provider, { prompt, completion }));
    }

    return {
      push(row, index) {
        const payload = rowOf(row.payload);
        const place = { index, at: timeOf(row.timestamp), child };
        draft.facts.startedAt ??= place.at;
        if (row.type === "response_item") readItem(payload, place);
        else if (row.type === "turn_context") model = payload.model;
        else if (row.type === "session_meta") readMeta(payload);
        else if (payload.type === "token_count") readUsage(rowOf(rowOf(payload.info).total_token_usage));
        else if (payload.type === "exec_command_end") endings.set(idOf(payload.call_id), payload);
        else if (payload.type === "agent_message") draft.say("assistant", textOf(payload.message), place);
        else if (payload.type === "task_started" && !child) draft.midTurn = true;
        else if (payload.type === "task_complete" && !child) draft.midTurn = false;
      },
      transcript: () => draft.finish("codex-rollout"),
    };
  },
};
