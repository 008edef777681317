import { useMemo, useState } from "preact/hooks";
import type { Brief } from "../../src/core/brief.ts";
import type { GradedClaim, Report } from "../../src/core/report.ts";
import { oneLine, plain } from "../lib/format.ts";
import { Empty, Verdict } from "../ui/badges.tsx";
import { callsOfClaims } from "./calls.ts";
import { counted, LongList, Panel, scrollBox } from "./parts.tsx";
import type { Step } from "./steps.ts";
import { reveal } from "./transcript.tsx";

const BASES: Record<GradedClaim["basis"], string> = {
  check: "by a check",
  judge: "by the judge",
  transcript: "by the transcript",
  none: "not checked",
};

/** A verdict over its evidence. Output that backs the evidence is folded, unless the claim failed. */
export function Claim({ claim, step }: { claim: GradedClaim; step?: Step }) {
  const [summary, ...output] = plain(claim.evidence).trim().split("\n");
  return (
    <div class="task-claim">
      <Verdict value={claim.verdict} />
      <div>
        <p class="task-text">{plain(claim.text)}</p>
        <p class="task-text muted">{summary}</p>
        {output.length > 0 && (
          <details open={claim.verdict === "FAIL"}>
            <summary class="task-summary muted">Evidence</summary>
            <pre class="task-output">{output.join("\n")}</pre>
          </details>
        )}
      </div>
      {step ? (
        <button type="button" class="task-link" onClick={() => reveal(step)}>
          {step.kind === "call" ? "Show the call" : step.byJudge ? "Show the judge" : "Show the answer"}
        </button>
      ) : (
        <span class="muted wide-only">{BASES[claim.basis]}</span>
      )}
    </div>
  );
}

function ToolClaims({ claims, steps }: { claims: readonly GradedClaim[]; steps: readonly Step[] }) {
  const row = useMemo(() => {
    const calls = callsOfClaims(claims, steps);
    return (claim: GradedClaim) => <Claim key={claim.id} claim={claim} step={calls.get(claim.id)} />;
  }, [claims, steps]);
  return (
    <div class="task-scroll" {...scrollBox("Tool calls")}>
      <LongList items={claims} row={row} rowPx={58} />
    </div>
  );
}

function Graded({ report, steps }: { report: Report; steps: readonly Step[] }) {
  const [showsCalls, setShowsCalls] = useState(false);
  const calls = report.claims.filter(({ kind }) => kind === "tool_execution");
  const others = report.claims.filter(({ kind }) => kind !== "tool_execution");
  const failedCalls = calls.filter(({ verdict }) => verdict === "FAIL").length;
  function stepOf({ kind, basis }: GradedClaim) {
    if (basis === "judge") return steps.findLast((step) => step.byJudge && step.kind === "said");
    return kind === "user_requirement" ? undefined : steps.findLast((step) => !step.byJudge && step.kind === "said");
  }
  return (
    <>
      {others.map((claim) => (
        <Claim key={claim.id} claim={claim} step={stepOf(claim)} />
      ))}
      {calls.length > 0 && (
        <details class="task-fold" onToggle={(event) => setShowsCalls(event.currentTarget.open)}>
          <summary class="task-summary muted">
            {counted(calls.length, "tool call")}
            {failedCalls > 0 && `, of which ${failedCalls} failed`}
          </summary>
          {showsCalls && <ToolClaims claims={calls} steps={steps} />}
        </details>
      )}
    </>
  );
}

export function ReportPanel(props: { report: Report | null; brief: Brief; steps: readonly Step[] }) {
  const { report, brief, steps } = props;
  if (report) {
    const bullets = report.claims.filter(({ kind }) => kind === "user_requirement");
    const met = bullets.filter(({ verdict }) => verdict === "PASS").length;
    return (
      <Panel title="Report" aside={`${met} of ${bullets.length} met · evidence tier ${report.evidence_tier}`}>
        <Graded report={report} steps={steps} />
      </Panel>
    );
  }
  return (
    <Panel title="Report">
      {brief.requirements.map(({ id, text }) => (
        <div key={id} class="task-claim task-ungraded">
          <span class="task-text">{oneLine(text, 1000)}</span>
          <Verdict value={null} />
        </div>
      ))}
      {brief.requirements.length === 0 && (
        <Empty title="Nothing to check">Each acceptance bullet of a brief gets its verdict here.</Empty>
      )}
    </Panel>
  );
}
