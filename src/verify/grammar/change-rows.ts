import type { ChangeCheck, SizeCheck, UntouchedCheck } from "../check.ts";
import type { Groups, Row } from "./rows.ts";
import { SPAN, type Spans, whole } from "./spans.ts";
import { hasPlaceholder, isSurelyPath } from "./subjects.ts";

const MUST = "(?:(?:must|should|shall|will|may|can) )?";
const DO_NOT =
  "(?:please |you )?(?:do not|don['’]?t|never|(?:must|should|shall|may|does|did) not|mustn['’]t|doesn['’]t)(?: ever)?";
const IS = `${MUST}(?:(?:is|are|be|was|were|stays?|remains?|(?:has|have) been) )?`;
const IS_NOT =
  "(?:(?:is|are|was|were) (?:not|never)(?: to be)?|(?:isn|aren)['’]t|(?:must|should|shall|may) (?:not|never) be|cannot be|(?:has|have) not been|not)";
const either = (words: string) => `(?:${words})(?:(?:,? or |, |/)(?:${words}))*`;
const EDIT = either("touch|modify|change|edit|alter|update|rewrite|overwrite|write to|delete|remove|rename|move");
const EDITED = either("touched|modified|changed|edited|altered|updated");
const CHANGES = "(?:changes?|edits?|modifications?)";
const IN = "(?:in|under|inside|within|below|matching)";

/** A remark that gives a reason. Any other remark may narrow or widen the rule, so it goes to the judge. */
const WHY =
  "because|since|(?:(?:it|they|this|these)(?: is| are|['’]s|['’]re) )?(?:frozen|locked|(?:auto-?)?generated|vendored|legacy|deprecated|read-only|third-party|upstream|off[- ]limits|out of scope|(?:owned|managed|maintained|handled|used|shared) (?:by|in|with|elsewhere|separately)|(?:a )?(?:separate|another|different) (?:task|ticket|PR|team)|compliance)";
const MORE =
  "and|or|also|too|but|except|unless|if|only|other|apart|until|without|may|can|fine|ok|okay|allowed|parts?|sections?|lines?|blocks?|functions?|must|should|instead";
const REASON = `(?:${WHY})(?: (?!(?:${MORE})\\b)[\\w'’#-]+){0,10}`;
const NOTE = `(?: \\(${REASON}\\)|(?:[,;:.]| [-–—]+)? ${REASON})?`;

const NOUN = "(?:files?|folders?|director(?:y|ies)|dir)";
const ITEM = `(?:(?:anything|everything|any files?|(?:all |the )?files|(?:any )?code) ${IN} |${IN} )?(?:the |any )?(?:${NOUN} )?(?:${SPAN}|[\\w.*@~/[\\]-]+)(?: ${NOUN})?(?: \\(${REASON}\\))?`;
const COMMA = ",? (?:and|or|nor|and/or) |, ";
const LIST = `${ITEM}(?:(?:${COMMA})${ITEM})*`;
const PATHS = `(?<paths>${LIST})`;
const EXCEPT = `(?:,? \\(?(?:except(?: for)?|other than|apart from) (?<except>${LIST})\\)?)?`;
const AROUND = new RegExp(`^(?:.*\\b${IN} )?(?:the |any )?(?<before>${NOUN} )?(?<path>\\S+)(?<after> ${NOUN})?$`, "i");

/** `undefined` unless every item is a path: "Do not touch the tests" names none. */
export function pathsIn(list: string, spans: Spans): string[] | undefined {
  const paths: string[] = [];
  for (const item of list.replace(/ \([^()]*\)/g, "").split(new RegExp(COMMA, "i"))) {
    const { before, path: word = "", after } = AROUND.exec(item)?.groups ?? {};
    const path = spans.value(word);
    const isMarked = path !== word || /folder|dir/i.test(before ?? after ?? "");
    const isPath = isSurelyPath(path) || /^(?:src|lib)$|[/*]|^\.\w/.test(path);
    if (!path || /[<>$|:\\]|\(\)/.test(path) || hasPlaceholder(path) || !(isMarked || isPath)) return undefined;
    // "`.md` files" are files that end so.
    paths.push(/^\.\w+$/.test(path) && /files/i.test(after ?? "") ? `*${path}` : path);
  }
  return paths;
}

function untouched({ paths = "", except, verb = "touch", existing }: Groups, spans: Spans): UntouchedCheck | undefined {
  const frozen = pathsIn(paths, spans);
  const excused = except === undefined ? [] : pathsIn(except, spans);
  if (!frozen || !excused) return undefined;
  const onlyRemoval = !/touch|modify|change|edit|alter|update|write/i.test(verb);
  return {
    kind: "change",
    rule: "untouched",
    paths: frozen,
    ...(except && { except: excused }),
    ...(onlyRemoval ? { kinds: ["deleted"] } : existing && { kinds: ["modified", "deleted"] }),
  };
}

function confined({ paths = "" }: Groups, spans: Spans): ChangeCheck | undefined {
  const allowed = pathsIn(paths, spans);
  return allowed && { kind: "change", rule: "confined", paths: allowed };
}

const LIMIT =
  "(?:(?<below><|under|below|(?:less|fewer|smaller) than)|<=|≤|at most|(?:no|not) (?:more|larger|bigger) than|up to|within|max(?:imum|\\.)?(?: of)?|(?:not |never )exceed|limited to) ?";
const AMOUNT =
  "(?<amount>\\d{1,3}(?:,\\d{3})+|\\d+|one|two|three|four|five) (?<how>changed |modified |added |new )?(?<unit>lines?(?: of code)?|loc|files?)";
const DIFF =
  "(?:the |your )?(?:total |whole |final )?(?:PR diff|git diff|PR|pull request|diff|patch|changes?|changeset)(?: size)?";
const TAIL = "(?<tail> (?:of |in the )?diff| changed| modified| touched| added)?(?: (?:in )?total)?";

function size({ amount = "", below, unit = "", how = "", tail = "", diff = "" }: Groups): SizeCheck | undefined {
  const limit =
    ["one", "two", "three", "four", "five"].indexOf(amount.toLowerCase()) + 1 || Number(amount.replaceAll(",", ""));
  const words = `${how} ${tail} ${diff}`;
  const counted = { kind: "change", rule: "size", most: below ? limit - 1 : limit } as const;
  if (/^file/i.test(unit)) return /added|new/i.test(words) ? undefined : { ...counted, unit: "files" };
  if (/added|new/i.test(words)) return { ...counted, unit: "added lines" };
  return { ...counted, unit: /diff|PR|pull|patch/i.test(words) ? "diff lines" : "changed lines" };
}

const SORT =
  "(?:(?:new|additional|extra|external|third[- ]party|npm|pip|python|cargo|go|(?<runtime>runtime|production|prod)),? )*";
const PACKAGES = `(?:any )?(?<sort>${SORT})(?<noun>dependenc(?:y|ies)|deps|packages|libraries|crates)`;

/** "No external dependencies" forbids old ones too, and a "new package" may be one of the project's own. */
function dependencies({ sort = "", noun = "", runtime, verb }: Groups): ChangeCheck | undefined {
  if (!verb && !/new|additional|extra/i.test(sort)) return undefined;
  if (/packages|crates/i.test(noun) && !/external|third|npm|pip/i.test(sort) && !/install/i.test(verb ?? ""))
    return undefined;
  return { kind: "change", rule: "dependencies", ...(runtime && { runtimeOnly: true }) };
}

const THE_WORK = "(?:(?:all )?(?:the |your )?(?:changes?|work|results?|fix)|it|everything)";
const COMMITS = `(?:(?:git )?commit(?: ${THE_WORK})?|(?:make|create) a (?:git )?commit|(?:${THE_WORK} ${IS})?committed)`;

function commit({ message = "", start, part }: Groups, spans: Spans): ChangeCheck | undefined {
  const text = spans.value(message);
  if (hasPlaceholder(text) || /\.\.\.$|\btype\(scope\)/.test(text)) return undefined;
  const match = start ? "start" : part ? "part" : undefined;
  return { kind: "change", rule: "commit", ...(text && { message: text }), ...(match && { match }) };
}

const row = (example: string, cue: RegExp, pattern: string, read: Row["read"]): Row => ({
  example,
  cue,
  pattern: whole(pattern),
  read,
  fragile: true,
});

/** Rules on what the work changed. */
export const CHANGE_ROWS: readonly Row[] = [
  row(
    "Do not change anything outside src/",
    /outside|other than|except| but /i,
    `(?:${DO_NOT} (?:touch|modify|change|edit|make(?: any)? changes(?: to)?)|no ${CHANGES}(?: to)?|no files? ${IS}${EDITED})(?: anything| (?:any )?(?:other )?files?)? (?:outside(?: of)?|other than|except(?: for)?|but) ${PATHS}`,
    confined,
  ),
  row(
    "No files outside src/ are modified",
    /outside|other than/i,
    `(?:no files?|nothing) (?:outside(?: of)?|other than) ${PATHS} ${IS}(?:${EDITED}|changes?)`,
    confined,
  ),
  row("Only files under src/ change", /^only /i, `only ${PATHS} ${IS}(?:${EDITED}|changes?)`, confined),
  row(
    "Only modify src/",
    /only|limit|confine|restrict|^keep|^allowed/i,
    `(?:(?:you )?${MUST}(?:only (?:touch|modify|change|edit)|(?:touch|modify|change|edit) only)|(?:all |the )?(?:${CHANGES}|diff) ${IS}(?:limited to|confined to|restricted to|only (?:to|touch(?:es)?)|touch(?:es)? only|only(?= ${IN}))|(?:limit|confine|restrict) (?:all |your )?${CHANGES} to|keep (?:all |your )?${CHANGES}(?= ${IN})|allowed (?:files|paths)):? ${PATHS}`,
    confined,
  ),
  row("Edit src/a.ts only", / only$/i, `(?:touch|modify|change|edit) ${PATHS} only`, confined),
  row(
    "Do NOT touch src/auth/legacy.py (frozen for compliance)",
    /(?:not|n['’]?t|never) |^no (?:change|edit|modif)|^(?:avoid|off|frozen)/i,
    `(?:${DO_NOT} (?:(?<verb>${EDIT})|make (?:any )?${CHANGES}(?: to)?)|no ${CHANGES}(?: (?:are |were )?(?:made |allowed )?to)?|avoid (?:touching|modifying|changing|editing)|off[- ]limits|frozen(?: files)?(?=:))` +
      `(?: (?:these|the following)(?: ${NOUN})?)?:? (?:(?:the |any )?(?<existing>existing) )?${PATHS}${EXCEPT}(?: at all| in any way)?${NOTE}`,
    untouched,
  ),
  row(
    "README.md is unchanged",
    /un(?:chang|touch|modif)|frozen$|frozen [(]|limits|(?:not|n['’]t|never) (?:to )?(?:be |been )?(?:touch|modif|chang|edit|alter|updat)\w*(?:$|[,;:.]| [(–—-]| because| since)/i,
    `(?<existing>existing )?${PATHS}:? (?:${IS}(?:left )?(?:unchanged|untouched|unmodified|frozen|off[- ]limits)|${IS_NOT} ${EDITED}|(?:does|do|must|should|shall) not change|(?:[-–—] )?do not (?:touch|modify|edit))${NOTE}`,
    untouched,
  ),
  row(
    "Leave README.md alone",
    /^(?:leave|keep) /i,
    `(?:leave|keep) ${PATHS} (?:alone|untouched|unchanged|unmodified|as[- ]is)${NOTE}`,
    untouched,
  ),
  row(
    "PR must be < 500 lines diff",
    /line|loc|file/i,
    `(?:keep )?(?<diff>${DIFF}):? (?:does )?${IS}(?:kept |touch(?:es)? |changes? )?${LIMIT}${AMOUNT}${TAIL}`,
    size,
  ),
  row(
    "Change at most 3 files",
    /line|loc|file/i,
    `(?:(?:change|touch|modify|edit) ${LIMIT}|${DO_NOT} ${EDIT} more than )${AMOUNT}${TAIL}`,
    size,
  ),
  row("At most 50 lines changed", /line|loc|file/i, `${LIMIT}${AMOUNT}${TAIL}`, (groups) =>
    groups.how || groups.tail ? size(groups) : undefined,
  ),
  row(
    "No new dependencies",
    /dep|packages|libraries|crates/i,
    `(?:no|zero) ${PACKAGES}(?: ${IS}(?:(?<verb>added|introduced|installed)|allowed))?${NOTE}`,
    dependencies,
  ),
  row(
    "Do not add dependencies",
    /dep|packages|libraries|crates/i,
    `(?:${DO_NOT}|avoid|without|(?=(?:add|introduce)s? no ))(?: ?(?<verb>${either("add(?:s|ing)?|introduc(?:es?|ing)|install(?:ing)?|pull in")}))? (?:(?<=^(?:add|introduce)s? )no |a )?${PACKAGES}${NOTE}`,
    dependencies,
  ),
  row(
    'Commit with message "refactor: split auth"',
    /commit/i,
    `(?:${COMMITS} (?:(?:with|using) (?:the |a |this )?(?:exact )?(?:commit )?(?:message|msg|subject)|with|as|-m)|(?:the |use )?(?:git )?commit (?:message|subject)(?: ${MUST}(?:is|be|reads?))?|commit(?=:))` +
      `(?: exactly|(?<start> ${MUST}(?:start|begin)(?:s|n?ing)? with)|(?<part> ${MUST}(?:contain|mention)(?:s|ing)?| ${MUST}includes?))?:? (?<message>${SPAN})`,
    commit,
  ),
  row("Commit your changes", /commit/i, `commit ${THE_WORK}|${THE_WORK} ${IS}committed`, commit),
  row(
    "Do not commit",
    /commit/i,
    `${DO_NOT} (?:commit(?: anything| ${THE_WORK})?|(?:make|create) (?:a commit|(?:any )?commits))`,
    () => ({
      kind: "change",
      rule: "no commit",
    }),
  ),
];

/** Under "Out of scope", `src/legacy/` and "Adding dependencies" forbid without saying so. */
export const asProhibition = (prose: string): string =>
  prose
    .replace(/^(?:adding|introducing) |^(?=new )/i, "Do not add ")
    .replace(
      /^(?!do not |don['’]t |never |no )(?:(?:any )?(?:changes?|edits?|modifications?) (?:to|of) |(?:touching|modifying|changing|editing) )?/i,
      "Do not touch ",
    );
