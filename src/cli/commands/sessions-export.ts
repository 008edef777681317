import { writeFile } from "node:fs/promises";
import { messageOf } from "../../core/errors.ts";
import type { HermesSession } from "../../core/transcript.ts";
import { defineCommand, usageError } from "../command.ts";
import { count } from "../format.ts";
import { print } from "../output.ts";

/** JSON leaves DEL and the C1 controls as they are, and some terminals act on those. */
const lineOf = (session: HermesSession) =>
  JSON.stringify(session).replace(/[\x7f-\x9f]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);

export const command = defineCommand({
  arguments: ["FILE"],
  options: { "session-id": { value: "ID", help: "Export this session and its children (default: every session)" } },
  examples: ["depute sessions export work.jsonl --session-id 3f2a9c1e", "depute sessions export -"],
  async run([file], { "session-id": id, json }, { open, show }) {
    const depute = await open();
    const roots = id === undefined ? await depute.sessions({ limit: Number.MAX_SAFE_INTEGER }) : [{ id }];
    // All is read before the file is opened, so that a wrong id leaves an earlier export as it was.
    const sessions = (await Promise.all(roots.map((root) => depute.exportSession(root.id)))).flat();
    if (file === "-") {
      if (json) await show(sessions, () => "");
      else for (const session of sessions) print(lineOf(session));
      return;
    }
    const lines = sessions.map((session) => `${lineOf(session)}\n`);
    await writeFile(file, lines, { mode: 0o600 }).catch((error) => {
      throw usageError(`${file} cannot be written (${messageOf(error)}). Check the path.`);
    });
    await show({ file, sessions: sessions.length }, () => `Exported ${count(sessions.length, "session")} to ${file}`);
  },
});
