import { oneLine } from "../../core/text.ts";
import type { CleanResult } from "../../library/worktrees/clean.ts";
import { defineCommand } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { columns } from "../format.ts";

const REASONS: Record<CleanResult["kept"][number]["reason"], string> = {
  live: "its task has not ended",
  locked: "it is locked",
  dirty: "it has uncommitted work",
  unmerged: "it is not merged",
  parent: "another worktree merges into it",
  failed: "it could not be removed",
};

function tableOf({ removed, kept }: CleanResult): string {
  const rows = [
    ...removed.map(({ branch, saved_to }) => [
      "Removed",
      branch,
      saved_to ? `its ignored files are in ${saved_to}` : "",
    ]),
    ...kept.map(({ branch, path, reason, error }) => ["Kept", branch, `${REASONS[reason]}: ${error ?? path}`]),
  ];
  return rows.length > 0
    ? columns(rows.map((row) => row.map((cell) => oneLine(cell, 1000))))
    : "There are no worktrees.";
}

export const command = defineCommand({
  arguments: [],
  options: {},
  examples: ["depute clean"],
  async run(_, __, { open, show }) {
    const result = await (await open()).clean();
    await show(result, () => tableOf(result));
    return result.kept.some(({ reason }) => reason === "failed") ? EXIT.failed : EXIT.ok;
  },
});
