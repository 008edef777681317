import type { Requirement } from "../../core/brief.ts";
import type { Check, Plan } from "../check.ts";
import { clausesOf, undecorate } from "./clauses.ts";
import { ROWS } from "./rows.ts";
import { hideSpans, type Spans } from "./spans.ts";

/** Anything longer is prose, and would make the patterns slow. */
const LONGEST_BULLET = 2000;

/** Words that may forbid, excuse or put a condition on the clauses around them. */
const HEDGE =
  /\b(?:if|when(?:ever)?|unless|until|once|or|either|otherwise|except|excluding|ignor\w+|but|apart|aside|other than|only|after|before|then|given|provided|assuming|where|while|optional\w*|ideally|may|might|could|would|previously|currently|never|not|nor|none|cannot|avoid|forbidden|prohibited|banned|skip|manual\w*|example|e\.g)\b|n['’]t\b|~~|\?|❌/i;
/** Openings that set a scene: "On Windows, …", "With no config: …". */
const SCENE = /^\(?(?:on|in|inside|with|without|for|from|under|at|during|using|against|upon|as|no(?! new| regress))\b/i;

interface Reading {
  readonly check: Check;
  readonly subject: string | undefined;
  readonly saysMore: boolean;
}

function readClause(clause: string, spans: Spans): Reading | undefined {
  for (const row of ROWS) {
    const match = row.pattern.exec(clause);
    const groups = match?.groups ?? {};
    const check = match && row.read(groups, spans);
    if (check) return { check, subject: groups.subject, saysMore: row.saysMore?.(groups, spans) ?? false };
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

/** How a bullet will be checked. Pure. Whatever it cannot read for certain, it leaves in `rest`. */
export function planCheck({ text, section }: Pick<Requirement, "text" | "section">): Plan {
  const unread: Plan = { checks: [], rest: [text] };
  if (section === "out_of_scope" || text.length > LONGEST_BULLET) return unread;

  const spans = hideSpans(text);
  const checks: Check[] = [];
  const rest: string[] = [];
  const pending = clausesOf(undecorate(spans.prose));
  let subject: string | undefined;
  for (let clause = pending.shift(); clause !== undefined; clause = pending.shift()) {
    const reading =
      readClause(clause, spans) ??
      (subject ? readClause(`${subject} ${clause.replace(/^it /i, "")}`, spans) : undefined);
    subject = reading?.subject;
    if (reading && (rest.length === 0 || standsAlone(reading.check))) {
      checks.push(reading.check);
      if (!reading.saysMore) continue;
    }
    if (HEDGE.test(clause) || SCENE.test(clause)) {
      // "`a.ts` exists and works when offline" still needs the file.
      const kept = isFurtherDemand(clause) ? checks.filter((check) => standsAlone(check) || check.kind === "file") : [];
      return { ...unread, checks: kept };
    }
    // A label or a closing remark may hide a clause that we can read.
    const parts = reading ? null : (/^(.+?): (.+)$/.exec(clause) ?? /^(.+) \((.+)\)$/.exec(clause));
    // What follows "Tests pass" says which tests, so the project's whole suite would be the wrong check.
    if (parts && readClause(parts[1] ?? "", spans)?.check.kind !== "named") pending.unshift(...parts.slice(1));
    else rest.push(spans.written(clause));
  }
  return checks.length > 0 ? { checks: shareExitCodes(checks), rest } : unread;
}
