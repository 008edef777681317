import truncate from "cli-truncate";
import widthOf from "string-width";
import { totalCost } from "../../core/cost.ts";
import { oneLine } from "../../core/text.ts";
import { EXIT, exitCodeOfTask } from "../exit-codes.ts";
import { count, dollars, duration, spend, tokens } from "../format.ts";
import { paint } from "../output.ts";
import { describeCall } from "./calls.ts";
import type { Agent } from "./tree.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
export const FRAME_MS = 100;

/** In the order in which they get a row when the screen is too small for all. */
const STATES = ["running", "failed", "unsure", "stopped", "done"] as const;
type State = (typeof STATES)[number];

const MARKS = {
  failed: ["red", "✗"],
  unsure: ["yellow", "?"],
  stopped: ["yellow", "■"],
  done: ["green", "✓"],
} as const;
const BY_EXIT_CODE: Record<number, State> = {
  [EXIT.ok]: "done",
  [EXIT.needsReview]: "unsure",
  [EXIT.stopped]: "stopped",
};

const stateOf = ({ ended }: Agent): State =>
  ended ? (BY_EXIT_CODE[exitCodeOfTask(ended.outcome)] ?? "failed") : "running";

export const withDescendants = (agent: Agent): Agent[] => [agent, ...agent.children.flatMap(withDescendants)];

export function stepOf({ ended, children, calls, phase }: Agent): string {
  if (ended) {
    const { exit_reason, report, error } = ended.outcome;
    return exit_reason === "completed" ? (report?.confidence ?? "done") : oneLine(error ?? exit_reason);
  }
  const running = children.filter((child) => !child.ended).length;
  if (running > 0) return `waiting for ${count(running, "agent")}`;
  return calls[0] ? `${describeCall(calls[0])}${calls.length > 1 ? ` +${calls.length - 1}` : ""}` : phase;
}

/** At most `room` agents, each with its ancestors. */
function choose(agents: readonly Agent[], room: number): Set<Agent> {
  const chosen = new Set<Agent>();
  for (const agent of STATES.flatMap((state) => agents.filter((one) => stateOf(one) === state))) {
    const line: Agent[] = [];
    for (let next: Agent | undefined = agent; next && !chosen.has(next); next = next.parent) line.push(next);
    if (chosen.size + line.length <= room) for (const one of line) chosen.add(one);
  }
  return chosen;
}

function fit(text: string, width: number): string {
  const cut = truncate(text, Math.max(0, width));
  return cut + " ".repeat(Math.max(0, width - widthOf(cut)));
}

/** The tree as text that fits the screen, however many agents there are. */
export function drawFrame(roots: readonly Agent[], screen: { columns: number; rows: number }, now: number): string {
  const agents = roots.flatMap(withDescendants);
  const shown = choose(agents, Math.max(1, screen.rows - 4));
  const width = Math.min(screen.columns - 1, 120);
  const spinner = SPINNER.charAt(Math.floor(now / FRAME_MS) % SPINNER.length);

  function rowsOf(agent: Agent, branch: string, indent: string): string[] {
    const state = stateOf(agent);
    const mark = state === "running" ? paint("cyan", spinner) : paint(MARKS[state][0], MARKS[state][1]);
    const cost = totalCost(agent.costs);
    const time = duration((agent.ended?.at ?? now) - (agent.startedAt ?? now));
    const price = cost.estimatedUsd === null ? "" : dollars(cost.estimatedUsd);
    const figures = width < 60 ? "" : `${time.padStart(8)}${tokens(cost).padStart(8)}${price.padStart(9)}`;
    const titleWidth = Math.ceil((width - figures.length) * 0.55);
    const title = fit(agent.title, titleWidth - branch.length - 2);
    const step = fit(stepOf(agent), width - figures.length - titleWidth - 2);
    const children = agent.children.filter((child) => shown.has(child));
    return [
      `${paint("dim", branch)}${mark} ${title}  ${state === "running" ? step : paint("dim", step)}${paint("dim", figures)}`,
      ...children.flatMap((child, i) =>
        i < children.length - 1
          ? rowsOf(child, `${indent}├ `, `${indent}│ `)
          : rowsOf(child, `${indent}└ `, `${indent}  `),
      ),
    ];
  }

  const rows = roots.filter((root) => shown.has(root)).flatMap((root) => rowsOf(root, "", ""));
  if (agents.length > shown.size) rows.push(paint("dim", `  … and ${agents.length - shown.size} more`));
  if (agents.length > 1) {
    const tally = STATES.flatMap((state) => {
      const { length } = agents.filter((agent) => stateOf(agent) === state);
      return length > 0 ? [`${length} ${state}`] : [];
    });
    rows.push(paint("dim", `  ${tally.join(", ")} · ${spend(totalCost(agents.flatMap((agent) => agent.costs)))}`));
  }
  return rows.map((row) => truncate(row, width)).join("\n");
}
