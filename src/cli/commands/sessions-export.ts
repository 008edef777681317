import { writeFile } from "node:fs/promises";
import { DeputeError, messageOf } from "../../core/errors.ts";
import type { HermesSession } from "../../core/transcript.ts";
import type { Depute } from "../../library/api.ts";
import { defineCommand, usageError } from "../command.ts";
import { count } from "../format.ts";

/** JSON leaves DEL and the C1 controls as they are, and some terminals act on those. */
const lineOf = (session: HermesSession) =>
  JSON.stringify(session).replace(/[\x7f-\x9f]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);

const TASKS_AT_ONCE = 200;

/** One tree at a time, so that a journal of any size is exported in little memory. */
async function* everySession(depute: Depute): AsyncGenerator<HermesSession> {
  let before: string | undefined;
  do {
    const page = await depute.list({ before, limit: TASKS_AT_ONCE });
    // A follow-up goes out with the task that began its session.
    for (const task of page) if (!task.follows_task_id) yield* await depute.exportSession(task.session_id);
    before = page.at(-1)?.task_id;
  } while (before);
}

export const command = defineCommand({
  arguments: ["FILE"],
  options: { "session-id": { value: "ID", help: "Export this session and its children (default: every session)" } },
  examples: ["depute sessions export work.jsonl --session-id 3f2a9c1e", "depute sessions export -"],
  async run([file], { "session-id": id, json }, { open, show }) {
    const depute = await open();
    // A named session is read before the file is opened, so that a wrong id leaves an earlier export as it was.
    const sessions = id === undefined ? everySession(depute) : await depute.exportSession(id);
    const isArray = json && file === "-";
    let written = 0;
    async function* lines() {
      if (isArray) yield "[\n";
      for await (const session of sessions) yield `${written++ > 0 && isArray ? "," : ""}${lineOf(session)}\n`;
      if (isArray) yield "]\n";
    }
    if (file === "-") {
      // The guard on stdout reports a write that fails.
      for await (const line of lines()) if (await new Promise((done) => process.stdout.write(line, done))) break;
      return;
    }
    await writeFile(file, lines(), { mode: 0o600 }).catch((error) => {
      if (error instanceof DeputeError) throw error;
      throw usageError(`${file} cannot be written (${messageOf(error)}). Check the path.`);
    });
    await show({ file, sessions: written }, () => `Exported ${count(written, "session")} to ${file}`);
  },
});
