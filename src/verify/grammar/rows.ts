import type { Check, CommandCheck, FileCheck } from "../check.ts";
import { CHANGE_ROWS, pathsIn } from "./change-rows.ts";
import { CODE, isCode, SPAN, type Spans, whole } from "./spans.ts";
import { checkNamed, couldBePath, isBareCommand, isCommand, isSurelyPath, NAME } from "./subjects.ts";

export type Groups = Readonly<Record<string, string | undefined>>;

export interface Row {
  /** A bullet that this row reads. The tests hold every row to its own. */
  readonly example: string;
  /** Words that the clause must hold. A large pattern takes milliseconds to compile, so this is tried first. */
  readonly cue?: RegExp;
  /** Matches a whole clause. Its `subject` group is lent to the next clause: "… and prints `X`". */
  readonly pattern: RegExp;
  /** `undefined` lets the next row try. */
  read(groups: Groups, spans: Spans): Check | readonly Check[] | undefined;
  /** Words beside it may widen or excuse it, as in "Only change a.ts and its tests". Then it is not checked. */
  readonly fragile?: boolean;
  /** The check can FAIL the clause, but the clause says more than the check can see. */
  saysMore?(groups: Groups, spans: Spans): boolean;
}

const MUST = "(?:(?:must|should|shall|will|still|now|also|all|both|continues? to) )*";
const NOT = "(?:does not|doesn['’]t|do not|don['’]t|(?:must|should|shall) (?:not|no longer)|no longer)";
const IS = "(?:is|are|be|stays?|remains?|(?:has|have) been)";
const WELL = "(?: (?:cleanly|successfully|locally|(?:with (?:no|zero|0)|without(?: any)?) (?:errors|failures)))?";
const PASSES = `${MUST}(?:pass(?:es)?|succeeds?|(?:${IS} )?(?:green|passing|successful)|(?:runs?|completes?|builds?|compiles?|exits?)(?= clean| success| with))${WELL}`;
const CLEAN = `${MUST}(?:(?:(?:${IS}|runs?|pass(?:es)?) )?clean|(?:reports?|has|shows?) (?:no|zero|0) errors)`;
const CONTAINS = `(?:${MUST}|(?<not>${NOT}) )(?:contains?|includes?) (?:the (?:text|string|word|phrase) )?(?<text>${SPAN})`;

const COMMAND = "(?:(?:running|run|the command|command|the) )?(?<subject>.+?)(?: command)?";
const ALL = "(?:all (?:of )?)?(?:the )?(?:(?:full|whole|entire) )?";
const PATH = `(?:(?:the|an?) )?(?:(?<type>file|folder|directory) )?(?<subject>${SPAN}|[\\w./-]+)(?: (?<typeAfter>file|folder|directory))?`;

const FILE = `(?:${SPAN}|[\\w./-]+\\.\\w+)`;
const FILES = `(?<paths>${FILE}(?:(?:,? and |, )${FILE})*)`;

const orNothing = (checks: readonly Check[] | undefined) => (checks?.length ? checks : undefined);

function command({ subject = "" }: Groups, spans: Spans, expected: Partial<CommandCheck>): CommandCheck | undefined {
  const text = (isCode(subject) ? spans.value(subject) : spans.written(subject)).trim().replace(/^\$ /, "");
  const runnable = isCode(subject) ? isCommand(text) : isBareCommand(text);
  return runnable ? { kind: "command", command: text, ...expected } : undefined;
}

/** Some commands exit 0 whatever they find. For them, clean means silent. */
function clean(groups: Groups, spans: Spans): Check | undefined {
  const check = command(groups, spans, { exit: 0 });
  if (!check || /^(?:grep|rg|find|git grep)\b/.test(check.command)) return undefined;
  if (check.command === "git status") return { ...check, command: "git status --porcelain", prints: "" };
  return /^(?:git (?:status|diff)|gofmt|goimports)\b/.test(check.command) ? { ...check, prints: "" } : check;
}

function file({ subject = "", type, typeAfter, not, text, removed }: Groups, spans: Spans): FileCheck | undefined {
  const path = spans.value(subject);
  const noun = (type ?? typeAfter)?.toLowerCase();
  const marked = path !== subject;
  if (!couldBePath(path) || !(marked || isSurelyPath(path))) return undefined;
  return {
    kind: "file",
    path,
    negated: not !== undefined,
    // What "is removed" was there before, and `a.json` that never was may be a property.
    doubtful: (!noun && !isSurelyPath(path)) || (removed !== undefined && !path.includes("/")),
    ...(text && { text: spans.value(text) }),
    ...(noun && { type: noun === "file" ? "file" : "folder" }),
  };
}

const existing = (words = "") => (/existing/i.test(words) ? { existing: true } : {});

/** "Auth tests pass: pytest tests/auth" is covered. "New tests pass: pytest" also claims that there are some. */
const qualifiesBeyond = ({ kind = "", subject = "" }: Groups, spans: Spans) =>
  (kind.toLowerCase().match(/\S+/g) ?? []).some(
    (word) => !/^(?:(?:pre-)?existing|unit|project)$/.test(word) && !spans.value(subject).toLowerCase().includes(word),
  );

/** The first row that reads a clause decides. To teach depute a new kind of bullet, add a row. */
export const ROWS: readonly Row[] = [
  {
    example: "All existing tests pass: python3 -m pytest tests/auth/",
    pattern: whole(
      `${ALL}(?<kind>(?:[\\w-]+ ){0,3}?)(?:${NAME}) (?:${PASSES}|${CLEAN})` +
        `(?:(?::| [-–—]| via| with| using| under) |(?<open> \\((?:via |run )?))(?:run )?(?<subject>.+?)(?<close>\\))?`,
    ),
    read: (groups, spans) =>
      !groups.open === !groups.close ? command(groups, spans, { exit: 0, ...existing(groups.kind) }) : undefined,
    saysMore: qualifiesBeyond,
  },
  {
    example: "Typecheck passes",
    pattern: whole(
      `${ALL}(?<kind>(?:pre-)?existing |project )?(?<name>${NAME}|${CODE})(?::| [-–—])? (?:${PASSES}|${CLEAN})`,
    ),
    read({ kind, name = "" }, spans) {
      const named = checkNamed(spans.value(name));
      // A `format` in backticks is more likely a function.
      if (!named || (isCode(name) && named === "format")) return undefined;
      return { kind: "named", name: named, ...existing(kind) };
    },
  },
  {
    example: "No lint errors",
    pattern: whole(
      "(?:there are )?(?:no|zero) (?:(?<lint>lint(?:er|ing)?) (?:errors|failures)|(?<type>type(?:script|check)?) errors|failing tests|test failures)",
    ),
    read: ({ lint, type }) => ({ kind: "named", name: lint ? "lint" : type ? "typecheck" : "tests" }),
  },
  {
    example: "Do not break existing tests",
    pattern: whole(`${NOT} break (?:any |the )?existing tests|(?:the )?existing tests ${NOT} break`),
    read: () => ({ kind: "named", name: "tests", existing: true }),
  },
  {
    example: "Must pass `cargo clippy`",
    pattern: whole(`(?:(?:the )?(?:code|project) )?${MUST}pass(?:es)? (?:the )?(?<target>${NAME}|${CODE})`),
    read({ target = "" }, spans) {
      const name = checkNamed(target);
      if (name) return { kind: "named", name };
      // A wrapper "passes `git status`" to something else, so only a known check counts.
      return isBareCommand(spans.value(target)) ? command({ subject: target }, spans, { exit: 0 }) : undefined;
    },
  },
  {
    example: "The project builds",
    pattern: whole(`(?:the )?(?:project|code) ${MUST}(?:builds?|compiles?)${WELL}`),
    read: () => ({ kind: "named", name: "build" }),
  },
  {
    example: "`npm test` passes",
    pattern: whole(`${COMMAND}(?::| [-–—→])? ${PASSES}`),
    read: (groups, spans) => command(groups, spans, { exit: 0 }),
  },
  {
    example: "`npm run lint` passes with no warnings",
    pattern: whole(
      `${COMMAND} ${PASSES} (?:with (?:no|zero|0)|without(?: any)?) (?:new )?(?:warnings|skips|regressions)`,
    ),
    read: (groups, spans) => command(groups, spans, { exit: 0 }),
    saysMore: () => true,
  },
  { example: "`ruff check` clean", pattern: whole(`${COMMAND} ${CLEAN}`), read: clean },
  {
    example: "`node cli.js --bad` exits 2",
    pattern: whole(
      `${COMMAND} (?:${MUST}(?:exits?|(?:returns?|fails?)(?= (?:with )?(?:an? )?(?:non-?zero )?exit))|(?:→|->|=>)(?= (?:exit|0$)))` +
        `(?: with)?(?: an?)?(?: exit)?(?: code| status)? (?<code>\\d{1,3}|zero|non-?zero|${CODE})(?: exit)?(?: code| status)?`,
    ),
    read(groups, spans) {
      const code = spans.value(groups.code ?? "").replace(/^zero$/i, "0");
      if (/^non-?zero$/i.test(code)) return command(groups, spans, { exit: "nonzero" });
      return /^\d+$/.test(code) ? command(groups, spans, { exit: Number(code) }) : undefined;
    },
  },
  {
    example: "`node cli.js 2 3` prints `5`",
    pattern: whole(
      `${COMMAND} ${MUST}(?:prints?|outputs?|output (?:contains|includes))(?<exactly> exactly| only)? ` +
        `(?:(?<text>${SPAN}|-?\\d+(?:\\.\\d+)?)|nothing)(?<stream> (?:to|on) std(?:out|err))?`,
    ),
    read(groups, spans) {
      const { text, exactly, stream } = groups;
      // We see both streams as one, so we cannot tell that one of them holds nothing more.
      if (stream && (exactly || !text)) return undefined;
      return command(groups, spans, { prints: spans.value(text ?? ""), ...(exactly && { exactly: true }) });
    },
    saysMore: ({ stream }) => stream !== undefined,
  },
  {
    example: "The answer contains `42`",
    pattern: whole(`(?<subject>(?:the |your )?(?:final )?answer|(?:your|the final) (?:reply|response)) ${CONTAINS}`),
    read: ({ text = "", not }, spans) => ({ kind: "answer", text: spans.value(text), negated: not !== undefined }),
  },
  {
    example: "`src/add.js` exists",
    pattern: whole(
      `${PATH} (?:${MUST}(?:exists?|${IS} present)|(?<not>${NOT} exists?|${MUST}${IS} (?:absent|(?<removed>gone|deleted|removed))))`,
    ),
    read: file,
  },
  { example: "`add.js` does not contain `TODO`", pattern: whole(`${PATH} ${CONTAINS}`), read: file },
  {
    example: "`add.js` does not contain `TODO` or `FIXME`",
    pattern: whole(
      `${PATH} (?<not>${NOT} (?:contains?|includes?)|contains (?:no|neither)) (?<texts>${SPAN}(?:(?:,? n?or |, )${SPAN})*)`,
    ),
    read: (groups, spans) =>
      orNothing(groups.texts?.match(new RegExp(SPAN, "g"))?.flatMap((text) => file({ ...groups, text }, spans) ?? [])),
  },
  {
    example: "These files exist: `src/lexer.ts`, `src/grammar.ts`",
    pattern: whole(`(?:these|the following) files ${MUST}exist: ${FILES}`),
    read({ paths = "" }, spans) {
      const checks = paths.split(/,? and |, /).map((subject) => file({ subject, type: "file" }, spans));
      return checks.every((check) => check !== undefined) ? checks : undefined;
    },
    fragile: true,
  },
  {
    example: "Split into auth/session.py, auth/tokens.py",
    pattern: whole(`(?:split(?: [^ ,]+)? into|create|new files?):? ${FILES}`),
    read: ({ paths = "" }, spans) =>
      orNothing(
        pathsIn(paths, spans)
          ?.filter((path) => couldBePath(path) && isSurelyPath(path))
          .map((path): Check => ({ kind: "file", path, negated: false, doubtful: false })),
      ),
    saysMore: () => true,
    fragile: true,
  },
  ...CHANGE_ROWS,
];
