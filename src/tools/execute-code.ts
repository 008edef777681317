import * as z from "../core/schema.ts";
import type { Tool } from "../core/tool.ts";
import type { TaskToolContext } from "../core/worker.ts";
import { defineTool } from "./define.ts";
import type { ScriptLimits } from "./script/protocol.ts";

export function createExecuteCode(limits: ScriptLimits): Tool<TaskToolContext> {
  return defineTool({
    name: "execute_code",
    toolset: "code_execution",
    afterCrash: "adopt",
    description:
      "Run a Python 3 script that calls your tools, for 3+ calls with loops or filtering. You see only what it " +
      "prints. From hermes_tools import terminal, read_file, write_file, search_files, patch, web_search or " +
      'web_extract (those you have): same arguments, dict results, as in read_file(path="a")["content"]; a failure ' +
      'has "error". Built in: json_parse, shell_quote, retry(fn). In javascript all are globals: ' +
      `await read_file({path}). Limits: ${limits.timeoutSeconds} s, ${limits.maxToolCalls} calls, 50 KB printed.`,
    input: () => z.object({ code: z.string(), language: z.optional(z.enum(["python", "javascript"])) }),
    async run({ code, language = "python" }, context: TaskToolContext) {
      const { runScript } = await import("./script/run.ts");
      return runScript({ code, language }, limits, context);
    },
  });
}
