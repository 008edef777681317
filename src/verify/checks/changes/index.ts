import { type ChangeCheck, type Finding, unsure } from "../../check.ts";
import type { Work } from "../../work.ts";
import { diffOf } from "./diff.ts";

async function checkDiff(check: ChangeCheck, work: Work): Promise<Finding> {
  const diff = await diffOf(work);
  switch (check.rule) {
    case "untouched":
      return (await import("./paths.ts")).checkUntouched(check, work, diff);
    case "confined":
      return (await import("./paths.ts")).checkConfined(check, work, diff);
    case "size":
      return (await import("./size.ts")).checkSize(check, work, diff);
    case "dependencies":
      return (await import("./dependencies.ts")).checkDependencies(check, work, diff);
    case "commit":
    case "no commit":
      return (await import("./commits.ts")).checkCommits(check, work, diff);
  }
}

/** Whether a finding would be another without what a sibling in the same folder may have done. */
async function restsOnOthers(check: ChangeCheck, work: Work, { verdict }: Finding): Promise<boolean> {
  const isClaimOfCommit = check.rule === "commit" && verdict === "PASS" && check.message === undefined;
  if (!work.certainty || (verdict !== "FAIL" && !isClaimOfCommit)) return false;
  const { changed, isShared, othersRanCommands } = await work.certainty();
  if (check.rule === "commit" || check.rule === "no commit") {
    return othersRanCommands && (isClaimOfCommit || check.rule === "no commit");
  }
  const readsContent = check.rule === "size" || check.rule === "dependencies";
  const isOwnChange = (path: string) => changed(path) && !(readsContent && isShared(path));
  return (await checkDiff(check, { ...work, isOwnChange })).verdict !== "FAIL";
}

/** Compares the workspace with how it was when the work began. */
export async function checkChange(check: ChangeCheck, work: Work): Promise<Finding> {
  const finding = await checkDiff(check, work);
  if (await restsOnOthers(check, work, finding)) {
    return unsure(`${finding.summary}, but others worked in this folder at the time, so who did that is not known`);
  }
  const restsOnAbsence = finding.verdict !== "FAIL" && check.rule !== "commit";
  return work.baselineIsGuess && restsOnAbsence
    ? unsure(`${finding.summary}, but where the work began is not known, so part of it may not have been seen`)
    : finding;
}
