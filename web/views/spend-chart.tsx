import { dollars, plain, tokens } from "../lib/format.ts";
import { costOf, dayName, isUnpriced, lastDays, type Rows, sum } from "./spend-totals.ts";

export type Measure = "usd" | "tokens";

// Heights are in pixels and widths in percent, so that the text keeps its size on a phone.
const [TOP, BASE, HEIGHT] = [24, 216, 240];
const UNKNOWN_HEIGHT = 14;
const COLOURS = 6;
const GRID_LINES = 4;

/** The least round step whose grid reaches `most`. */
function stepFor(most: number): number {
  const rough = most / GRID_LINES;
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
}

export function SpendChart({ rows, days, measure }: { rows: Rows; days: number; measure: Measure }) {
  const isCost = measure === "usd";
  const models = [...new Set(rows.map(({ model }) => model))].sort();
  const colourOf = (model: string) => `series-${models.indexOf(model) % COLOURS}`;
  const columns = lastDays(days).map((day) => ({ day, rows: rows.filter((row) => row.day === day) }));
  const step = stepFor(Math.max(isCost ? 0.04 : 4, ...columns.map(({ rows }) => sum(rows, measure))));
  const yOf = (amount: number) => BASE - (amount / (step * GRID_LINES)) * (BASE - TOP);
  const xOf = (slot: number) => `${(slot / days) * 100}%`;
  const amountOf = (some: Rows) => (isCost ? costOf(some) : tokens(sum(some, "tokens")));
  const format = isCost ? dollars : tokens;
  const levels = Array.from({ length: GRID_LINES + 1 }, (_, line) => line * step);
  const labelEvery = Math.ceil(days / 4);

  const barsOf = (ofDay: Rows, slot: number) =>
    ofDay.map((row, index) => {
      const isUnknown = isCost && isUnpriced(row);
      const bottom = yOf(sum(isUnknown ? ofDay : ofDay.slice(0, index), measure));
      const height = isUnknown ? UNKNOWN_HEIGHT : BASE - yOf(row[measure] ?? 0);
      const place = { x: xOf(slot + 0.15), width: xOf(0.7), y: bottom - height, height };
      const named = isUnknown ? ofDay.filter(isUnpriced) : [row];
      return (
        <rect key={row.model} class={isUnknown ? "unpriced" : colourOf(row.model)} {...place}>
          <title>{`${dayName(row.day)}, ${named.map(({ model }) => plain(model)).join(", ")}: ${amountOf(named)}`}</title>
        </rect>
      );
    });

  return (
    <div class="chart">
      <svg
        role="img"
        width="100%"
        height={HEIGHT}
        aria-label={`${isCost ? "Cost" : "Tokens"} by day and model, ${amountOf(rows)} in all. The table below has every figure.`}
      >
        {levels.map((level) => (
          <g key={level}>
            <line x2="100%" y1={yOf(level)} y2={yOf(level)} />
            <text x={-8} y={yOf(level) + 4} text-anchor="end">
              {format(level)}
            </text>
          </g>
        ))}
        {columns.map(({ day, rows }, slot) => (
          <g key={day}>
            {barsOf(rows, slot)}
            {(days - 1 - slot) % labelEvery === 0 && (
              <text x={xOf(slot + 0.5)} y={BASE + 18} text-anchor="middle">
                {dayName(day)}
              </text>
            )}
          </g>
        ))}
      </svg>
      <ul class="legend">
        {models.map((model) => {
          const own = rows.filter((row) => row.model === model);
          return (
            <li key={model}>
              <span class={`swatch ${isCost && own.every(isUnpriced) ? "unpriced" : colourOf(model)}`} />
              {plain(model)} <span class="muted">{amountOf(own)}</span>
            </li>
          );
        })}
      </ul>
      {isCost && rows.some(isUnpriced) && (
        <p class="aside">
          A dashed box marks a cost that is unknown, and is not to scale. Set the model's <code>price</code> in the
          configuration.
        </p>
      )}
    </div>
  );
}
