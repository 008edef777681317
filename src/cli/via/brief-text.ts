import { parseBrief } from "../../brief/index.ts";
import type { Brief } from "../../core/brief.ts";
import type { SubmitOptions } from "../../library/api.ts";
import { goalOf } from "../../library/specs/root.ts";
import { usageError } from "../command.ts";

/** Front matter and a title, either of which may be missing. */
const HEAD = /^(?:---\r?\n[\s\S]*?\n---\r?\n)?\s*(?:# .*\r?\n)?/;

/** A request as one document, for a transport that carries only text. `repo` is added unless the brief names one. */
export async function briefTextOf(request: SubmitOptions, repo?: string): Promise<{ text: string; brief: Brief }> {
  const { context, acceptance = [] } = request;
  const goal = goalOf(request.goal, request.file);
  const brief = await parseBrief({ goal, context, acceptance });
  const bullets = acceptance.map((bullet) => `- ${bullet.trim().replace(/\s*\n\s*/g, " ")}`).join("\n");
  const sections = [goal.trim(), context && `## Context\n\n${context}`, bullets && `## Acceptance\n\n${bullets}`];
  let text = `${sections.filter(Boolean).join("\n\n")}\n`;
  if (repo && !brief.fields.repo) {
    text = text.replace(HEAD, (head) => `${head || `# Task: ${brief.title}\n`}\n**Repo:** ${repo}\n\n`);
  }

  const checksOf = ({ requirements }: Brief) => requirements.map((one) => `${one.hidden} ${one.text}`).sort();
  if (checksOf(await parseBrief({ goal: text })).join("\n") !== checksOf(brief).join("\n")) {
    throw usageError(
      "Adding to this brief would change its checks. Write the context, bullets and Repo in it instead.",
    );
  }
  return { text, brief };
}

/** The worker could read the checks in the file, which only a task submitted here keeps from it. */
export function refuseHiddenChecks({ file }: SubmitOptions, { requirements }: Brief, transport: string): void {
  if (file === undefined || !requirements.some(({ hidden }) => hidden)) return;
  throw usageError(`The ${transport} transport cannot hide ${file}, which has hidden checks. Pipe it in with -.`);
}
