import type { Spend } from "../../src/doors/dashboard/shapes.ts";
import { dollars, plain, tokens } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { linkWith } from "../lib/route.ts";
import { Empty } from "../ui/badges.tsx";
import { Figures, Page } from "../ui/page.tsx";
import { SpendChart } from "./spend-chart.tsx";
import { costOf, dayName, isUnpriced, type Rows, sum } from "./spend-totals.ts";

const PERIODS = { 7: "7 days", 30: "30 days", 90: "90 days" };
const MEASURES = { usd: "Cost", tokens: "Tokens" };

export function SpendView({ query }: { query: URLSearchParams }) {
  const days = Object.keys(PERIODS).find((period) => period === query.get("days")) ?? "30";
  const { value, error } = useLive<Spend>(`/spend?days=${days}`, { pauseMs: 5000 });
  return (
    <Page title="Spend" about={<Switch name="days" label="Period" choices={PERIODS} chosen={days} />} error={error}>
      {value?.rows.length === 0 && (
        <div class="card">
          <Empty title={`Nothing spent in the last ${days} days`}>Every request to a model is counted here.</Empty>
        </div>
      )}
      {value && value.rows.length > 0 && <Spent rows={value.rows} days={Number(days)} by={query.get("by")} />}
    </Page>
  );
}

function Spent({ rows, days, by }: { rows: Rows; days: number; by: string | null }) {
  // With no price at all, a chart of cost would say nothing.
  const measure = by === "tokens" || (by === null && rows.every(isUnpriced)) ? "tokens" : "usd";
  const requests = sum(rows, "requests").toLocaleString("en");
  return (
    <>
      <Figures of={{ Cost: costOf(rows), Tokens: tokens(sum(rows, "tokens")), Requests: requests }} />
      <section class="card">
        <header>
          <h2>By day and model</h2>
          <Switch name="by" label="Measure" choices={MEASURES} chosen={measure} />
        </header>
        <SpendChart rows={rows} days={days} measure={measure} />
      </section>
      <div class="card">
        <table aria-label="Spend by day and model">
          <thead>
            <tr>
              <th class="unbroken">Day (UTC)</th>
              <th>Model</th>
              <th class="number wide-only">Requests</th>
              <th class="number">Tokens</th>
              <th class="number">Cost</th>
            </tr>
          </thead>
          <tbody>
            {rows
              .toSorted((a, b) => b.day.localeCompare(a.day))
              .map((row) => (
                <tr key={`${row.day} ${row.model}`}>
                  <td class="unbroken">{dayName(row.day)}</td>
                  <td class="model">{plain(row.model)}</td>
                  <td class="number wide-only">{row.requests.toLocaleString("en")}</td>
                  <td class="number">{tokens(row.tokens)}</td>
                  <td class="number">{dollars(row.usd)}</td>
                </tr>
              ))}
          </tbody>
        </table>
      </div>
    </>
  );
}

const Switch = (props: { name: string; label: string; choices: Record<string, string>; chosen: string }) => (
  <nav class="switch" aria-label={props.label}>
    {Object.entries(props.choices).map(([value, text]) => (
      <a key={value} href={linkWith({ [props.name]: value })} aria-current={value === props.chosen}>
        {text}
      </a>
    ))}
  </nav>
);
