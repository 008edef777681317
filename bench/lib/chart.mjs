const [MARGIN, NAMES, BARS, FIGURE, ROW] = [20, 104, 200, 66, 20];
const PANEL_WIDTH = NAMES + BARS + FIGURE;
const COLUMNS = 2;
/** Longer bars are broken off, so that one slow contender does not flatten the rest. */
const LONGEST = 4;

// It paints its own background, so it stays legible on a page whose theme is not the system's.
const STYLE = `svg { --paper: #fff; --ink: #1f2328; --bar: #a5aeb8; --own: #0969da; font: 13px system-ui, sans-serif }
@media (prefers-color-scheme: dark) { svg { --paper: #0d1117; --ink: #e6edf3; --bar: #59636e; --own: #4493f8 } }
text { fill: var(--ink) } line { stroke: var(--ink); stroke-dasharray: 2 3; opacity: .5 }
rect { fill: var(--bar) } .own rect { fill: var(--own) } .paper, .own .paper { fill: var(--paper) }
.own, .heading { font-weight: 600 }`;

const xOf = (ratio) => Math.round(NAMES + (Math.min(ratio, LONGEST) / LONGEST) * BARS);

function drawBar({ name, ratio, note }) {
  const label = `<text x="${NAMES - 8}" y="12" text-anchor="end">${name}</text>`;
  if (note) return `${label}<text x="${xOf(1) + 6}" y="12">${note}</text>`;
  const end = xOf(ratio);
  const bar = `<rect x="${NAMES}" y="1" width="${end - NAMES}" height="13" rx="2"/>`;
  const gap = ratio > LONGEST ? `<path class="paper" d="M${end - 14} 0h4l-5 15h-4z"/>` : "";
  const figure = `<text x="${Math.max(end, xOf(1)) + 6}" y="12">${ratio.toFixed(ratio < 10 ? 2 : 1)}×</text>`;
  return label + bar + gap + figure;
}

function drawPanel({ label, bars }, highlight) {
  const rows = bars.map((bar, row) => {
    const own = bar.name === highlight ? ' class="own"' : "";
    return `<g${own} transform="translate(0 ${(row + 1) * ROW})">${drawBar(bar)}</g>`;
  });
  const baseline = `<line x1="${xOf(1)}" x2="${xOf(1)}" y1="${ROW - 2}" y2="${(bars.length + 1) * ROW - 2}"/>`;
  return [`<text class="heading" x="${NAMES}" y="10">${label}</text>`, ...rows, baseline].join("\n");
}

/** An SVG with a panel for each `{ label, bars }`, all on one scale. A bar is `{ name, ratio }` or `{ name, note }`. */
export function ratioChart({ title, panels, highlight }) {
  const panelHeight = (panels[0].bars.length + 2) * ROW;
  const top = MARGIN + 2 * ROW;
  const [width, height] = [COLUMNS * PANEL_WIDTH + 2 * MARGIN, top + Math.ceil(panels.length / COLUMNS) * panelHeight];
  const drawn = panels.map((panel, i) => {
    const [x, y] = [MARGIN + (i % COLUMNS) * PANEL_WIDTH, top + Math.floor(i / COLUMNS) * panelHeight];
    return `<g transform="translate(${x} ${y})">\n${drawPanel(panel, highlight)}\n</g>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">
<title>${title}</title>
<style>${STYLE}</style>
<rect class="paper" width="${width}" height="${height}" rx="8"/>
<text class="heading" x="${MARGIN}" y="${MARGIN + 12}" font-size="15">${title}</text>
${drawn.join("\n")}
</svg>
`;
}
