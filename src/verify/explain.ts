import type { Requirement } from "../core/brief.ts";
import type { Workspace } from "../core/workspace.ts";
import type { ChangeCheck, Check, CommandCheck } from "./check.ts";
import { readText } from "./checks/file.ts";
import { commandsNamed } from "./checks/project.ts";
import { planCheck } from "./grammar/plan.ts";

/** How one bullet will be checked, told before any work is done. */
export interface PlannedCheck {
  readonly id: string;
  readonly text: string;
  readonly hidden: boolean;
  /** Who can pass the bullet. Under "nothing", its `steps` can still fail it. */
  readonly by: "check" | "check and judge" | "judge" | "nothing";
  readonly steps: string[];
  /** What would let a check decide it. */
  readonly hint?: string;
}

export interface ExplainOptions {
  readonly workspace: Workspace;
  /** `verify.checks` */
  readonly checks: Readonly<Record<string, string>>;
  readonly judge: boolean;
  readonly canRunCommands: boolean;
}

/** A step, or why it cannot be taken. */
type Step = string | { readonly obstacle: string };

function describeCommand({ command, exit, prints, exactly }: CommandCheck, source?: string): string {
  const output = prints ? `${exactly ? "exactly " : ""}\`${prints}\` in its output` : "no output";
  const wanted = [
    ...(exit === undefined ? [] : [exit === "nonzero" ? "a non-zero exit" : `exit ${exit}`]),
    ...(prints === undefined ? [] : [output]),
  ];
  return `run \`${command}\`${source ? ` (from ${source})` : ""} and expect ${wanted.join(" and ")}`;
}

function describeChange(check: ChangeCheck): string {
  switch (check.rule) {
    case "untouched": {
      const except = check.except ? `, except ${check.except.join(", ")}` : "";
      return `nothing is ${check.kinds?.join(" or ") ?? "changed"} in ${check.paths.join(", ")}${except}`;
    }
    case "confined":
      return `nothing is changed outside ${check.paths.join(", ")}`;
    case "size":
      return `the change has at most ${check.most} ${check.unit}`;
    case "dependencies":
      return `no manifest gains a ${check.runtimeOnly ? "runtime " : ""}dependency`;
    case "no commit":
      return "no commit is made";
    case "commit": {
      const verb = check.match === "start" ? "starts with" : check.match ? "contains" : "is";
      return `the work is in a new commit${check.message ? ` whose message ${verb} "${check.message}"` : ""}`;
    }
  }
}

async function stepsOf(check: Check, { workspace, checks, canRunCommands }: ExplainOptions): Promise<Step[]> {
  if ((check.kind === "command" || check.kind === "named") && !canRunCommands)
    return [{ obstacle: "No command can be run for this task. Give it the terminal toolset." }];
  switch (check.kind) {
    case "command":
      return [describeCommand(check)];
    case "named": {
      const commands = await commandsNamed(check.name, checks, (path) => readText(workspace, path));
      if (commands.length === 0)
        return [{ obstacle: `The project has no command for ${check.name} yet. Set verify.checks.${check.name}.` }];
      return commands.map(({ command, source }) => describeCommand({ kind: "command", command, exit: 0 }, source));
    }
    case "change":
      return [`see that ${describeChange(check)}`];
    case "file":
    case "answer": {
      const subject = check.kind === "file" ? check.path : "the answer";
      const [verb, object] = check.text === undefined ? ["exist", ""] : ["contain", ` \`${check.text}\``];
      return [`see that ${subject} ${check.negated ? `does not ${verb}` : `${verb}s`}${object}`];
    }
  }
}

async function explain(requirement: Requirement, options: ExplainOptions): Promise<PlannedCheck> {
  const { id, text, hidden } = requirement;
  const { checks, rest } = planCheck(requirement);
  const all = (await Promise.all(checks.map((check) => stepsOf(check, options)))).flat();
  const steps = all.filter((step) => typeof step === "string");
  const obstacle = all.find((step) => typeof step !== "string")?.obstacle;
  const bullet = { id, text, hidden, steps };
  if (obstacle) return { ...bullet, by: "nothing", hint: obstacle };
  if (rest.length === 0) return { ...bullet, by: "check" };

  const hint =
    steps.length > 0
      ? `No check covers: ${rest.join("; ")}`
      : "To have it checked without a model, name a command that proves it: `COMMAND` passes.";
  if (!options.judge) return { ...bullet, by: "nothing", hint };
  return { ...bullet, by: steps.length > 0 ? "check and judge" : "judge", hint };
}

/** Reads the project's manifests, and runs nothing. */
export const explainChecks = (requirements: readonly Requirement[], options: ExplainOptions): Promise<PlannedCheck[]> =>
  Promise.all(requirements.map((requirement) => explain(requirement, options)));
