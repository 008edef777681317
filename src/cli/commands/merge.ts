import { oneLine, plain } from "../../core/text.ts";
import type { MergeResult } from "../../library/worktrees/merge.ts";
import { defineCommand } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { foldedReport } from "../report-view.ts";

function outcomeOf({ status, branch, checkout, commit, conflicts, error }: MergeResult): string {
  const refused = `Nothing was merged, and ${checkout} is as it was.`;
  switch (status) {
    case "merged":
      return `Merged ${branch} into ${checkout}, now at ${commit.slice(0, 8)}.`;
    case "up_to_date":
      return `${branch} holds nothing that ${checkout} lacks.`;
    case "conflict":
      return [
        `${refused} These files conflict:`,
        ...conflicts.map((path) => `  ${oneLine(path, 300)}`),
        `To resolve them yourself: git merge ${branch}`,
      ].join("\n");
    case "checks_failed":
      return `${refused} The task's checks do not pass on the merged result.`;
    case "blocked":
      return `${refused}\n${error}`;
  }
}

export const command = defineCommand({
  arguments: ["ID"],
  options: {},
  examples: ["depute merge 3f9a1c2e"],
  async run([id], _, { open, show }) {
    const result = await (await (await open()).task(id)).merge();
    const { status, report } = result;
    await show(result, () => plain(outcomeOf(result)) + (report ? `\n\n${foldedReport(report)}` : ""));
    return status === "merged" || status === "up_to_date" ? EXIT.ok : EXIT.failed;
  },
});
