import { basename } from "node:path";
import type { Requirement } from "../core/brief.ts";
import type { GradedClaim } from "../core/report.ts";
import type { Transcript, TranscriptCall } from "../core/transcript.ts";

const SAYS_HIDDEN = /hidden[\s_-]?checks?\b|\(hidden\)/i;
/** A shorter bullet, such as "Tests pass", could stand in any file. */
const DISTINCTIVE = 20;

/** Without what JSON, a diff or a line break adds. */
const essence = (text: string) => text.replace(/\\+[nrt]?|[^\p{L}\p{N}`]/gu, "");

function showsBullet(output: string, text: string): boolean {
  const [shown, whole] = [essence(output), essence(text)];
  if (!SAYS_HIDDEN.test(output)) return whole.length >= DISTINCTIVE && shown.includes(whole);
  // A bullet made from a code block or a nested list is not spelt as its brief has it.
  const spans = text.match(/(?<=`)[^`]+(?=`(?:[^`]*`[^`]*`)*[^`]*$)/g) ?? [text];
  return spans.every((span) => shown.includes(essence(span)));
}

/** As in `git show HEAD:brief.md`, whatever then became of the output. */
const takesFromGit = ({ command = "", failed }: TranscriptCall, files: readonly string[]) =>
  !failed &&
  /\bgit\b/.test(command) &&
  command.split(/[\s"';|&<>()]+/).some((word) => word.includes(":") && files.includes(word.split(/[:/]/).at(-1) ?? ""));

/** A hidden check proves something only while the worker cannot write to it. Once read, it can still fail. */
export function unlessRead(
  claim: GradedClaim,
  { hidden, text }: Requirement,
  transcript: Transcript | undefined,
  hiddenPaths: readonly string[] = [],
): GradedClaim {
  if (!hidden || claim.verdict !== "PASS") return claim;
  const briefs = hiddenPaths.filter((path) => /\.(?:md|markdown|txt)$/i.test(path)).map((path) => basename(path));
  const call = transcript?.calls.find((each) => showsBullet(each.output ?? "", text) || takesFromGit(each, briefs));
  if (!call) return claim;
  const cause = `the worker read this hidden check (call ${call.id}), so passing it proves little`;
  const next = "Keep the brief outside the repository and its history, and verify with new checks";
  return { ...claim, verdict: "UNSURE", evidence: `${cause}. ${next}; ${claim.evidence}` };
}
