import { existsSync } from "node:fs";
import { join } from "node:path";
import { checkScope, type Scope } from "../../brief/scope.ts";
import { readTextFile } from "../../config/index.ts";
import { DeputeError } from "../../core/errors.ts";
import { LIMITS } from "../../core/limits.ts";
import { plain } from "../../core/text.ts";
import { type TimeoutHistory, timeoutHistory } from "../../doors/satellite/history.ts";
import { type Context, defineCommand, usageError } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { settingsOf } from "../globals.ts";
import { note } from "../output.ts";
import { textOf } from "../stdin.ts";

const ADVICE: Record<Scope["verdict"], string> = {
  OK: "This fits one task.",
  CAUTION: "Cut what the task can do without.",
  SPLIT: "Send it as smaller tasks, or shorten it and list independent parts under `## Delegation plan`.",
};

/** The verdict needs no home, so a missing one is not created and a broken one is only mentioned. */
async function historyOf(text: string, profile: string | undefined, { open }: Context) {
  try {
    const { home, config } = await settingsOf({ profile });
    return config.store.url || existsSync(join(home, "journal.db")) ? await timeoutHistory(await open(), text) : null;
  } catch (error) {
    if (!(error instanceof DeputeError)) throw error;
    note(`The task history was not read. ${plain(error.message)}`);
    return null;
  }
}

const describe = ({ similar, timed_out, rate }: TimeoutHistory) =>
  `Of your recent tasks of about this length, ${timed_out} of ${similar} timed out (${Math.round(rate * 100)}%).`;

export const command = defineCommand({
  arguments: ["[FILE]"],
  options: {},
  examples: ["depute scope brief.md", "depute scope --json < brief.md"],
  async run([file = "-"], { profile }, context) {
    const text = file === "-" ? await textOf(file) : readTextFile(file, { what: "brief", maxBytes: LIMITS.briefBytes });
    if (text.trim() === "") throw usageError("The brief is empty. Name a file, or pipe the text in.");
    const scope = checkScope(text);
    const history = await historyOf(text, profile, context);
    await context.show({ ...scope, history }, () =>
      [
        `${scope.verdict} (score ${scope.score}). ${ADVICE[scope.verdict]}`,
        ...scope.reasons.map((reason) => `  ${reason}`),
        ...(history ? [describe(history)] : []),
      ].join("\n"),
    );
    return scope.verdict === "SPLIT" ? EXIT.failed : EXIT.ok;
  },
});
