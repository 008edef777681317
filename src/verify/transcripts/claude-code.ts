import { costOf, Draft, type Format, type Place } from "./draft.ts";
import { claudeResult } from "./results.ts";
import { idOf, isRow, type Row, rowOf, rowsOf, stringOf, sumOf, textOf, timeOf } from "./values.ts";

/** Text that Claude Code itself puts in the user's turn. */
const INJECTED = /^\s*<(command-|local-command-|system-reminder|ide_)/;

const tokensOf = (usage: Row) => ({
  prompt: sumOf(usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens),
  completion: sumOf(usage.output_tokens),
});

function readMessage(draft: Draft, row: Row, place: Place): void {
  const { id, model, content, usage } = rowOf(row.message);
  const text = textOf(content);
  const isInjected = row.isMeta || row.isCompactSummary || model === "<synthetic>" || INJECTED.test(text);
  if (!isInjected) draft.say(row.type, text, place);
  for (const block of rowsOf(content)) {
    if (block.type === "tool_use" && row.type === "assistant") {
      const callId = idOf(block.id);
      // A resumed session repeats earlier lines.
      if (!callId || !draft.has(callId, place)) draft.call(callId, block.name, block.input, place);
    } else if (block.type === "tool_result") {
      const details = rowOf(row.toolUseResult ?? row.tool_use_result);
      draft.result(idOf(block.tool_use_id), textOf(block.content), place, (output, asked) =>
        claudeResult(output, block.is_error === true, asked, details),
      );
    }
  }
  if (!isRow(usage) || model === "<synthetic>") return;
  draft.costs.set(idOf(id) ?? `${place.index}`, costOf(model, "anthropic", tokensOf(usage)));
}

/** The result's totals cover the whole run, subagents included, and so replace what the messages said. */
function readTotals(draft: Draft, result: Row): void {
  const counted = [...draft.costs.values()];
  const totals = Object.entries(rowOf(result.modelUsage)).map(([model, value]) => {
    const usage = rowOf(value);
    return costOf(model, "anthropic", {
      prompt: sumOf(usage.inputTokens, usage.cacheReadInputTokens, usage.cacheCreationInputTokens),
      completion: sumOf(usage.outputTokens),
      usd: sumOf(usage.costUSD),
      requests: sumOf(...counted.map((cost) => cost.model === model && cost.requests)) || 1,
    });
  });
  if (totals.length === 0 && result.total_cost_usd) {
    const spent = { ...tokensOf(rowOf(result.usage)), usd: sumOf(result.total_cost_usd) };
    totals.push(costOf(counted[0]?.model, "anthropic", spent));
  }
  if (totals.length > 0) draft.costs.clear();
  for (const cost of totals) draft.costs.set(cost.model, cost);
}

/** Saved sessions and stream-json, which hold the same messages. */
export const claudeCode: Format = {
  recognises: (row) =>
    ((row.type === "user" || row.type === "assistant") && isRow(row.message)) ||
    (row.type === "system" && row.subtype === "init") ||
    (row.type === "result" && "subtype" in row),
  open() {
    const draft = new Draft();
    let isStream = false;
    let hasMessages = false;
    let isSubagentFile: boolean | undefined;
    let sidechains = 0;

    function childOf(row: Row): string | undefined {
      isSubagentFile ??= row.isSidechain === true;
      if (!row.isSidechain || isSubagentFile) return idOf(row.parent_tool_use_id);
      if (row.parentUuid === null) sidechains++;
      return idOf(row.agentId) ?? `sidechain-${sidechains}`;
    }

    return {
      push(row, index) {
        const at = timeOf(row.timestamp);
        draft.facts.cwd ??= stringOf(row.cwd);
        draft.facts.startedAt ??= at;
        isStream ||= row.subtype === "init" || row.type === "result";
        if (row.type === "result") {
          draft.midTurn = false;
          if (row.is_error) draft.caveats.add("The run ended in an error.");
          else draft.say("assistant", textOf(row.structured_output ?? row.result), { index });
          if (row.structured_output) draft.facts.forcedOutput = "strict_tool";
          readTotals(draft, row);
        } else if (row.type === "user" || row.type === "assistant") {
          const child = childOf(row);
          if (child) draft.children.add(child);
          hasMessages = true;
          draft.midTurn = isStream;
          readMessage(draft, row, { index, at, child });
        }
      },
      transcript() {
        const transcript = draft.finish(isStream ? "claude-code-stream-json" : "claude-code-session");
        if (hasMessages) return transcript;
        const caveats = ["There is only the final text. Run Claude Code with --output-format stream-json --verbose."];
        return { ...transcript, tier: "T0", hadEffects: true, caveats };
      },
    };
  },
};
