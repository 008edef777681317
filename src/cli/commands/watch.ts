import type { Report } from "../../core/report.ts";
import { plain } from "../../core/text.ts";
import { gradeOf, watchTask } from "../../doors/satellite/watch.ts";
import { bridgeAddress, type Reply } from "../../workers/bridge/client.ts";
import { defineCommand, usageError } from "../command.ts";
import { EXIT, exitCodeOfReport } from "../exit-codes.ts";
import { settingsOf } from "../globals.ts";
import { note, print } from "../output.ts";

function exitCodeOf(task: Reply): number {
  if (task.stuck) return EXIT.timedOut;
  if (task.status === "cancelled") return EXIT.stopped;
  if (task.status === "failed") return /^task timed out/i.test(String(task.error)) ? EXIT.timedOut : EXIT.failed;
  const grade = gradeOf(task);
  return grade ? exitCodeOfReport(grade as Report) : EXIT.ok;
}

export const command = defineCommand({
  arguments: ["ID"],
  options: {},
  examples: ["HERMES_MCP_URL=http://host:8642/mcp depute watch 3f9c2a1b"],
  async run([id], { profile, json }, { show }) {
    if (id.trim() === "") throw usageError("The id is empty. Give the task_id that hermes_submit returned.");
    const { env } = await settingsOf({ profile });
    const task = await watchTask(bridgeAddress(env), id.trim(), {
      say: json ? note : print,
      warn: (problem) => note(`${plain(problem)} The watcher keeps trying.`),
    });
    await show(task, () => "");
    return exitCodeOf(task);
  },
});
