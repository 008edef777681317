import type { Cost } from "../../src/core/cost.ts";
import { dollars, oneLine, tokens } from "../lib/format.ts";
import { Panel } from "./parts.tsx";

export function CostPanel({ cost }: { cost: Cost }) {
  if (cost.perModelBreakdown.length === 0) return null;
  return (
    <Panel title="Cost" aside={cost.costUnreconciled && "Some usage or prices are unknown"}>
      <table class="task-cost">
        <thead>
          <tr>
            <th>Model</th>
            <th class="number wide-only">Requests</th>
            <th class="number">Tokens in</th>
            <th class="number">Out</th>
            <th class="number">Cost</th>
          </tr>
        </thead>
        <tbody>
          {cost.perModelBreakdown.map((row) => {
            const count = (known: number) => (row.unmeteredRequests === row.requests ? "unknown" : tokens(known));
            return (
              <tr key={`${row.provider} ${row.model}`}>
                <td>
                  {oneLine(row.model)} <span class="muted wide-only">{oneLine(row.provider)}</span>
                </td>
                <td class="number wide-only">{row.requests}</td>
                <td class="number">{count(row.promptTokens)}</td>
                <td class="number">{count(row.completionTokens)}</td>
                <td class="number">{dollars(row.estimatedUsd)}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </Panel>
  );
}
