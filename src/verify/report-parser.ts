import { DeputeError } from "../core/errors.ts";
import type { ClaimKind, Confidence, GradedClaim, Report } from "../core/report.ts";
import { capConfidence, STATUS } from "./grade.ts";
import { ESCALATED, HEAD, unquoted } from "./report.ts";

const KINDS: Readonly<Record<string, ClaimKind>> = {
  req: "user_requirement",
  tool: "tool_execution",
  say: "assistant_assertion",
  claim: "structured_assistant_claim",
};

const rejection = (why: string) => new DeputeError("invalid_input", `The report ${why}. Verify again for a new one.`);

function oneOf<T extends string>(what: string, value: string | undefined, allowed: readonly T[]): T {
  const found = allowed.find((each) => each === value);
  if (!found) throw rejection(`has ${what} that is not one of ${allowed.join(", ")}`);
  return found;
}

function field<T extends string>(lines: readonly string[], name: string, allowed: readonly T[]): T {
  const [line, second] = lines.filter((each) => each.startsWith(`${name}:`));
  if (!line || second) throw rejection(`has ${line ? "more than one" : "no"} ${name}: line`);
  return oneOf(`a ${name}`, line.slice(name.length + 1).trim(), allowed);
}

function claimOf(row: string): GradedClaim {
  const cells = row.split(/(?<= |^)\|(?= |$)/).slice(1, -1);
  const [id = "", verdict, basis, text = "", evidence = ""] = cells.map((cell) => unquoted(cell.trim()));
  const kind = Object.entries(KINDS).find(([prefix]) => id.startsWith(`${prefix}-`))?.[1];
  if (cells.length !== HEAD.length || !kind) throw rejection("has a row that is not a claim");
  return {
    id,
    kind,
    text,
    verdict: oneOf("a verdict", verdict, ["PASS", "FAIL", "UNSURE"]),
    basis: oneOf("a basis", basis, ["check", "judge", "transcript", "none"]),
    evidence,
  };
}

/** Reads a Markdown report back, and lowers a grade that its tier cannot bear. */
export function parseReport(markdown: string): Report {
  const all = markdown.split("\n").map((line) => line.trim());
  const start = all.indexOf("## Report");
  if (start < 0 || start !== all.lastIndexOf("## Report")) throw rejection("needs exactly one ## Report heading");
  const end = all.findIndex((line, at) => at > start && line.startsWith("## "));
  const lines = all.slice(start, end < 0 ? undefined : end);

  const stated = field(lines, "CONFIDENCE", Object.keys(STATUS) as Confidence[]);
  const status = field(lines, "STATUS", ["verified", "failed", "unsure"]);
  const tier = field(lines, "EVIDENCE_TIER", ["T0", "T1", "T2", "T3"]);
  if (status !== STATUS[stated]) throw rejection(`says ${stated}, which does not go with STATUS: ${status}`);

  const cost = lines.indexOf("### Cost");
  const rows = lines.slice(0, cost < 0 ? undefined : cost).filter((line) => line.startsWith("|"));
  const claims = rows.slice(2).map(claimOf);
  if (status === "verified" && claims.some(({ kind, verdict }) => verdict === "FAIL" && kind !== "tool_execution"))
    throw rejection(`says ${stated}, but lists a failed claim`);
  const hadEffects = claims.some(({ kind }) => kind === "tool_execution");
  const confidence = capConfidence(stated, { tier, hadEffects });
  return { confidence, status, evidence_tier: tier, escalated: lines.includes(ESCALATED), claims };
}
