import { type Finding, fail, forJudge, pass, type SizeCheck } from "../../check.ts";
import type { Work } from "../../work.ts";
import { readText } from "../file.ts";
import { type Diff, sizeOf, someOf } from "./diff.ts";
import { ignoredChanges } from "./ignored.ts";

type Size = Awaited<ReturnType<typeof sizeOf>>;

function judgeSize({ unit, most }: SizeCheck, { files, added, deleted }: Size): Finding {
  const size = unit === "files" ? files : unit === "added lines" ? added : added + deleted;
  const summary = `${unit}: ${size} (+${added} -${deleted}), at most ${most} allowed`;
  if (size <= most) return pass(summary);
  return unit === "changed lines" && Math.max(added, deleted) <= most
    ? forJudge(summary, "A diff counts an edited line twice. Count the lines that really changed.")
    : fail(summary);
}

async function linesIn({ workspace }: Work, path: string): Promise<number> {
  const text = (await readText(workspace, path)) ?? "";
  return text === "" || text.includes("\0") ? 0 : text.replace(/\n$/, "").split("\n").length;
}

/** New files count even if the worker had git ignore them. Those that it did not write itself may be build output. */
export async function checkSize(check: SizeCheck, work: Work, diff: Diff): Promise<Finding> {
  const size = await sizeOf(work, diff);
  let finding = judgeSize(check, size);
  if (finding.verdict === "FAIL") return finding;
  const concealed = (await ignoredChanges(work)).filter((file) => file.concealed);
  const counted: string[] = [];
  for (const { path, byHand } of concealed.sort((a, b) => Number(b.byHand) - Number(a.byHand))) {
    counted.push(path);
    size.files++;
    size.added += await linesIn(work, path);
    finding = judgeSize(check, size);
    if (finding.verdict !== "FAIL") continue;
    const summary = `${finding.summary}, counting ${someOf(counted)}, which git did not ignore before the work`;
    return byHand && work.startedAt ? fail(summary) : forJudge(summary, "Decide if that is work or build output.");
  }
  return finding;
}
