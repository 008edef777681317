import { type ChangeCheck, type Finding, unsure } from "../check.ts";
import type { Work } from "../work.ts";

async function checkDiff(check: ChangeCheck, work: Work): Promise<Finding> {
  const diff = await (await import("./changes-diff.ts")).diffOf(work);
  switch (check.rule) {
    case "untouched":
      return (await import("./changes-paths.ts")).checkUntouched(check, work, diff);
    case "confined":
      return (await import("./changes-paths.ts")).checkConfined(check, work, diff);
    case "size":
      return (await import("./changes-size.ts")).checkSize(check, work, diff);
    case "dependencies":
      return (await import("./dependencies.ts")).checkDependencies(check, work, diff);
    case "commit":
    case "no commit":
      return (await import("./commits.ts")).checkCommits(check, work, diff);
  }
}

/** Compares the workspace with how it was when the work began. */
export async function checkChange(check: ChangeCheck, work: Work): Promise<Finding> {
  const finding = await checkDiff(check, work);
  const restsOnAbsence = finding.verdict !== "FAIL" && check.rule !== "commit";
  return work.baselineIsGuess && restsOnAbsence
    ? unsure(`${finding.summary}, but where the work began is not known, so part of it may not have been seen`)
    : finding;
}
