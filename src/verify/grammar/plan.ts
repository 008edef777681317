import type { Requirement } from "../../core/brief.ts";
import type { Check, Plan } from "../check.ts";
import { asProhibition, CHANGE_ROWS } from "./change-rows.ts";
import { clausesOf, undecorate } from "./clauses.ts";
import { ROWS } from "./rows.ts";
import { hideSpans, type Spans } from "./spans.ts";

/** Anything longer is prose, and would make the patterns slow. */
const LONGEST_BULLET = 2000;

const LIST_ROWS = ROWS.filter(({ fragile }) => fragile);

/** Words that may forbid, excuse or put a condition on the clauses around them. */
const HEDGE =
  /\b(?:if|when(?:ever)?|unless|until|once|or|either|otherwise|except|excluding|ignor\w+|but|apart|aside|other than|only|after|before|then|given|provided|assuming|where|while|optional\w*|ideally|may|might|could|would|previously|currently|never|not|nor|none|cannot|avoid|forbidden|prohibited|banned|skip|manual\w*|example|e\.g)\b|n['’]t\b|~~|\?|❌/i;
/** Openings that set a scene: "On Windows, …", "With no config: …". */
const SCENE = /^\(?(?:on|in|inside|with|without|for|from|under|at|during|using|against|upon|as|no(?! new| regress))\b/i;

interface Reading {
  readonly checks: readonly Check[];
  readonly fragile: boolean;
  readonly subject: string | undefined;
  readonly saysMore: boolean;
}

function readClause(clause: string, spans: Spans, rows = ROWS): Reading | undefined {
  for (const row of rows) {
    if (row.cue?.test(clause) === false) continue;
    const match = row.pattern.exec(clause);
    const groups = match?.groups ?? {};
    const check = match && row.read(groups, spans);
    if (check)
      return {
        checks: [check].flat(),
        fragile: row.fragile ?? false,
        subject: groups.subject,
        saysMore: row.saysMore?.(groups, spans) ?? false,
      };
  }
  return undefined;
}

/** "exits 2 and prints `X`" is one run, so each output check learns the exit code that goes with it. */
function shareExitCodes(checks: readonly Check[]): Check[] {
  const commands = checks.filter((check) => check.kind === "command");
  return checks.flatMap((check): Check[] => {
    if (check.kind !== "command") return [check];
    const same = commands.filter(({ command }) => command === check.command);
    const stated = same.find(({ exit }) => exit !== undefined);
    if (check.exit === undefined) return [{ ...stated, ...check }];
    return check === stated && same.some(({ exit }) => exit === undefined) ? [] : [check];
  });
}

/** After words that we cannot read, "exits 2" may describe a scenario. That the tests pass holds in any case. */
const standsAlone = (check: Check) =>
  check.kind === "named" || (check.kind === "command" && check.exit === 0 && check.prints === undefined);

const isFurtherDemand = (clause: string) =>
  /^(?:is|are|has|have|does|\w+s) /.test(clause) &&
  !/^(?:unless|as|this)\b|\b(?:or|unless|except|if|optional)\b/i.test(clause);

/** What is out of scope is only ever forbidden, so nothing there is run or asked for. */
function forbidden(prose: string, spans: Spans): Check[] {
  const reading = readClause(prose, spans, CHANGE_ROWS) ?? readClause(asProhibition(prose), spans, CHANGE_ROWS);
  const forbids = (check: Check) =>
    check.kind === "change" && (check.rule === "untouched" || check.rule === "dependencies");
  return reading?.checks.filter(forbids) ?? [];
}

/** How a bullet will be checked. Pure. Whatever it cannot read for certain, it leaves in `rest`. */
export function planCheck({ text, section }: Pick<Requirement, "text" | "section">): Plan {
  const unread: Plan = { checks: [], rest: [text] };
  if (text.length > LONGEST_BULLET) return unread;

  const spans = hideSpans(text);
  const prose = undecorate(spans.prose);
  if (section === "out_of_scope") {
    const checks = forbidden(prose, spans);
    return checks.length > 0 ? { checks, rest: [] } : unread;
  }

  const checks: Check[] = [];
  const fragile: Check[] = [];
  const rest: string[] = [];
  const pending = clausesOf(prose, (clause) => readClause(clause, spans, LIST_ROWS) !== undefined);
  let allRead = true;
  let subject: string | undefined;
  for (let clause = pending.shift(); clause !== undefined; clause = pending.shift()) {
    const reading =
      readClause(clause, spans) ??
      (subject ? readClause(`${subject} ${clause.replace(/^it /i, "")}`, spans) : undefined);
    subject = reading?.subject;
    if (reading && (rest.length === 0 || reading.checks.every(standsAlone))) {
      (reading.fragile ? fragile : checks).push(...reading.checks);
      if (!reading.saysMore) continue;
    } else allRead = false;
    if (HEDGE.test(clause) || SCENE.test(clause)) {
      // "`a.ts` exists and works when offline" still needs the file.
      const kept = isFurtherDemand(clause) ? checks.filter((check) => standsAlone(check) || check.kind === "file") : [];
      return { ...unread, checks: kept };
    }
    // A label or a closing remark may hide a clause that we can read.
    const parts = reading ? null : (/^(.+?): (.+)$/.exec(clause) ?? /^(.+) \((.+)\)$/.exec(clause));
    // What follows "Tests pass" says which tests, so the project's whole suite would be the wrong check.
    if (parts && readClause(parts[1] ?? "", spans)?.checks[0]?.kind !== "named") pending.unshift(...parts.slice(1));
    else rest.push(spans.written(clause));
  }
  if (fragile.length > 0 && !allRead) return { checks: shareExitCodes(checks), rest: [text] };
  checks.push(...fragile);
  return checks.length > 0 ? { checks: shareExitCodes(checks), rest } : unread;
}
