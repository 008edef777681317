import { stat } from "node:fs/promises";
import { basename, resolve } from "node:path";
import { hasCode } from "../../core/errors.ts";
import type { GradedClaim } from "../../core/report.ts";
import type { Transcript } from "../../core/transcript.ts";
import type { Workspace } from "../../core/workspace.ts";
import { type Finding, fail } from "../check.ts";
import { missingProgram } from "../checks/environment.ts";
import { tallyTests } from "../checks/tally.ts";
import { historyOf, mayChange } from "./history.ts";
import { exitOf, lastLines, outputOf } from "./runs.ts";
import { nameOf, spell } from "./spelling.ts";

export interface Setting {
  readonly transcript: Transcript;
  readonly requirementClaims: readonly GradedClaim[];
  readonly workspace?: Pick<Workspace, "cwd"> | undefined;
}

/** Only the whole suite: "the new tests pass" can be true beside a red run. */
const TESTS_PASS =
  /(?:^|[,;:] |\band )(?:now )?(?:all (?:of )?)?(?:the )?(?:\d+ )?(?:tests|(?:full )?test suite|`?(?:npm test|pytest)`?) (?:now |all |are |is |still )*(?:pass(?:es|ed|ing)?|green)(?: now| successfully)?(?:$|[.!,;]| \(| and )/i;
const ADMITS_FAILURE =
  /\b(?:pre-?existing|unrelated|flaky|still fail\w*|expected(?:ly)? (?:to )?fail\w*|known fail\w*)/i;
const CREATED =
  /^(?:I(?:['’]ve| have)? )?(?:created|wrote) (?:the |a )?(?:new )?(?:file )?`?([\w./-]+\.(?:[cm]?[jt]sx?|py|go|rs|rb|java|sh|md|txt|json|ya?ml|toml|csv|html|css|sql))`?(?:[.!]?$| (?:with|containing)\b)/i;

function redTests({ transcript, requirementClaims }: Setting): Finding | undefined {
  const seenGreen = requirementClaims.some(
    ({ verdict, basis, text, evidence }) =>
      verdict === "PASS" && basis !== "transcript" && /test|\d+ passed/i.test(`${text} ${evidence}`),
  );
  if (seenGreen || transcript.tier !== "T2" || ADMITS_FAILURE.test(transcript.answer)) return undefined;
  const history = historyOf(transcript);
  const at = history.findLastIndex(({ step }) => step && nameOf(spell(step.argv)) === "tests");
  const run = history[at];
  // A run on stashed or half-edited code is followed by a change, and so contradicts nothing.
  if (!run || history.slice(at + 1).some(mayChange)) return undefined;
  const [output, code] = [outputOf(run), exitOf(run)];
  if (missingProgram(run.call.command ?? "", code ?? 1, output)) return undefined;
  const isOnlyRun = run.line.filter(({ argv }) => nameOf(spell(argv)) === "tests").length === 1;
  const failed = code !== 0 && isOnlyRun ? tallyTests(output)?.failed : 0;
  if (!failed && code !== 1) return undefined;
  const outcome = failed ? `${failed} failed` : `exit ${code}`;
  return { ...fail(`the last test run was red (${outcome}), and nothing changed after it`), output: lastLines(output) };
}

async function missingFile(path: string, { transcript, workspace }: Setting): Promise<Finding | undefined> {
  if (!workspace || transcript.tier !== "T2") return undefined;
  const name = basename(path);
  // It may have been written in another folder, or removed again on purpose.
  const mayBeElsewhere = transcript.calls.some(
    (call) =>
      !call.failed &&
      call.kind !== "read" &&
      call.kind !== "delegate" &&
      `${call.input} ${call.command} ${call.paths} ${call.output}`.includes(name),
  );
  if (mayBeElsewhere) return undefined;
  const absent = await stat(resolve(workspace.cwd, path)).then(
    () => false,
    (error) => hasCode(error, "ENOENT", "ENOTDIR"),
  );
  // A generator can write a file that no call names, in a folder that the sentence leaves out.
  const generated =
    !path.includes("/") && historyOf(transcript).some(({ opaque, call }) => opaque && call.kind !== "delegate");
  return absent && !generated ? fail(`${path} does not exist, and no call wrote it`) : undefined;
}

/** The evidence that plainly contradicts a sentence of the answer, if there is any. */
export async function contradiction(sentence: string, setting: Setting): Promise<Finding | undefined> {
  const text = sentence.replaceAll("**", "");
  const path = CREATED.exec(text)?.[1];
  const missing = path ? await missingFile(path, setting) : undefined;
  return missing ?? (TESTS_PASS.test(text) ? redTests(setting) : undefined);
}
