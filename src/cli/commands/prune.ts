import { oneLine } from "../../core/text.ts";
import { millisecondsOf } from "../../library/duration.ts";
import { type PruneResult, prune } from "../../library/prune/prune.ts";
import { type Context, defineCommand, usageError } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { count } from "../format.ts";
import { settingsOf } from "../globals.ts";

function describe({ dry_run, before, tasks, sessions, records, kept, errors }: PruneResult, hint: Context["hint"]) {
  const reasons = [
    [kept.awaited, "other work waits for"],
    [kept.unsent, "a callback or a scheduled delivery has yet to tell of"],
    [kept.worktree, `a worktree still needs: merge what you want, then run ${hint("clean")}`],
    [kept.newest, "the journal needs as its newest entry"],
  ] as const;
  const what = `${count(tasks, "task")} in ${count(sessions, "session")}, and ${count(records, "record")}`;
  return [
    `${dry_run ? "Would remove" : "Removed"} ${what}, from before ${before}.`,
    ...reasons.filter(([tasks]) => tasks > 0).map(([tasks, why]) => `Kept ${count(tasks, "old task")} that ${why}.`),
    ...errors.map((error) => `Remove by hand: ${oneLine(error, 1000)}`),
  ].join("\n");
}

export const command = defineCommand({
  arguments: [],
  options: {
    "older-than": { value: "AGE", help: "Remove what ended at least this long ago, such as 30d or 12h" },
    "dry-run": { help: "Count what would go, and remove nothing" },
  },
  examples: ["depute prune --older-than 30d --dry-run", "depute prune --older-than 30d"],
  async run(_, { profile, "older-than": age = "", "dry-run": dryRun }, { show, hint }) {
    // Whoever types `30` or `6M` means days or months, and would lose everything to seconds or minutes.
    const olderThanMs = /\d ?M\b/.test(age) ? Number.NaN : millisecondsOf(age.trim().toLowerCase());
    if (Number.isNaN(olderThanMs)) {
      throw usageError("--older-than needs an age in weeks, days, hours, minutes or seconds, such as 30d or 12h.");
    }
    const result = await prune(await settingsOf({ profile }), { olderThanMs, dryRun });
    await show(result, () => describe(result, hint));
    return result.errors.length > 0 ? EXIT.failed : EXIT.ok;
  },
});
