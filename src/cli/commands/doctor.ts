import { oneLine } from "../../core/text.ts";
import { diagnose, type Finding, type Level } from "../../doors/doctor/index.ts";
import { defineCommand } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { count } from "../format.ts";
import { type Colour, paint } from "../output.ts";

const COLOURS: Record<Level, Colour> = { ok: "green", warning: "yellow", problem: "red", skipped: "dim" };

const linesOf = ({ check, level, message, fix }: Finding) => [
  `${paint(COLOURS[level], level.padEnd(9), process.stdout)}${check.padEnd(11)}${oneLine(message, 1000)}`,
  ...(fix ? [`${" ".repeat(20)}Fix: ${oneLine(fix, 1000)}`] : []),
];

export const command = defineCommand({
  arguments: [],
  options: {},
  examples: ["depute doctor", "depute -p worker doctor --json"],
  async run(_, { profile }, { show, hint }) {
    const findings = await diagnose({ env: process.env, profile }, hint);
    const problems = findings.filter(({ level }) => level === "problem").length;
    const verdict = problems > 0 ? `${count(problems, "problem")} found.` : "No problems found.";
    await show({ ok: problems === 0, findings }, () => [...findings.flatMap(linesOf), "", verdict].join("\n"));
    return problems > 0 ? EXIT.failed : EXIT.ok;
  },
});
