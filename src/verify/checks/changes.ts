import { type ChangeCheck, type Finding, fail, forJudge, pass, type SizeCheck, unsure } from "../check.ts";
import type { Work } from "../work.ts";
import type { Diff } from "./changes-diff.ts";

async function checkSize({ unit, most }: SizeCheck, work: Work, diff: Diff): Promise<Finding> {
  const { files, added, deleted } = await (await import("./changes-diff.ts")).sizeOf(work, diff);
  const size = unit === "files" ? files : unit === "added lines" ? added : added + deleted;
  const summary = `${unit}: ${size} (+${added} -${deleted}), at most ${most} allowed`;
  if (size <= most) return pass(summary);
  return unit === "changed lines" && Math.max(added, deleted) <= most
    ? forJudge(summary, "A diff counts an edited line twice. Count the lines that really changed.")
    : fail(summary);
}

async function checkDiff(check: ChangeCheck, work: Work): Promise<Finding> {
  const diff = await (await import("./changes-diff.ts")).diffOf(work);
  switch (check.rule) {
    case "untouched":
      return (await import("./changes-paths.ts")).checkUntouched(check, work, diff);
    case "confined":
      return (await import("./changes-paths.ts")).checkConfined(check, work, diff);
    case "size":
      return checkSize(check, work, diff);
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
