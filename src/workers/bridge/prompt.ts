import { parseBrief } from "../../brief/index.ts";
import type { Requirement } from "../../core/brief.ts";
import { DeputeError } from "../../core/errors.ts";

const HEADINGS: Readonly<Record<Requirement["section"], string>> = {
  acceptance: "Acceptance",
  deliverable: "Deliverables",
  constraint: "Constraints",
  out_of_scope: "Out of scope",
};

function withBullets(text: string, requirements: readonly Requirement[]): string {
  const sections = new Map<string, string>();
  for (const { section, hidden, text } of requirements) {
    const heading = hidden && section === "acceptance" ? "Hidden checks" : HEADINGS[section];
    const mark = hidden && section !== "acceptance" ? "(hidden) " : "";
    sections.set(heading, `${sections.get(heading) ?? `## ${heading}`}\n- ${mark}${text}`);
  }
  return [text, ...sections.values()].join("\n\n");
}

function quoted(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `Do what this brief asks.\n\n${fence}text\n${text}\n${fence}`;
}

const signature = (requirements: readonly Requirement[]) =>
  requirements
    .map(({ section, hidden, text }) => `${section} ${hidden} ${text}`)
    .sort()
    .join("\n");

/**
 * The prompt from which a depute host reads exactly these requirements, the hidden ones as hidden. Adding a section is
 * not always enough: the text may be JSON, or end inside a code block.
 */
export async function promptForHost(text: string, requirements: readonly Requirement[]): Promise<string> {
  const hidden = requirements.filter(({ hidden }) => hidden);
  for (const prompt of [withBullets(text, hidden), withBullets(quoted(text), requirements)]) {
    const read = await parseBrief({ goal: prompt }).catch(() => undefined);
    if (read && signature(read.requirements) === signature(requirements)) return prompt;
  }
  throw new DeputeError("invalid_input", "The host would misread the brief's bullets. Write them as a plain list.");
}
