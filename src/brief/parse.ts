import { readFrontMatter, readJson } from "./data.ts";
import type { Bullet, Draft } from "./draft.ts";
import { indexFields } from "./fields.ts";
import { withoutMarker } from "./lines.ts";
import { readMarkdown } from "./markdown.ts";

const FRONT_MATTER = /^---[ \t]*(?:\r\n?|\n)(\w[\s\S]*?[\r\n]|#[\s\S]*?[\r\n])(?:---|\.\.\.)[ \t]*(?:\r\n?|\n|$)/;

async function readGoal(goal: string): Promise<Draft> {
  const json = goal.startsWith("{") && readJson(goal);
  if (json) return json;
  const [source, body] = FRONT_MATTER.exec(goal) ?? [];
  if (!source || !body) return readMarkdown(goal);
  const front = await readFrontMatter(source, body);
  const rest = readMarkdown(goal.slice(source.length));
  return {
    text: front.text + rest.text,
    bullets: [...front.bullets, ...rest.bullets],
    fields: [...front.fields, ...rest.fields],
    title: front.fields.find(([key]) => key.toLowerCase() === "title")?.[1] || rest.title || rest.text,
  };
}

/** One `--accept` is one bullet, unless it is a list or is marked as hidden. */
function readAccepted(text: string): readonly Bullet[] {
  const isList = /[\r\n]\s{0,8}(?:[-*+]|\d+[.)]) /.test(text);
  const list = isList ? text : `- ${withoutMarker(text).replace(/[\r\n]+/g, " ")}`;
  return readMarkdown(`# Acceptance\n${list}`).bullets;
}

/** Takes a brief's parts apart. The context is background, so only its hidden checks count. */
export async function parseParts(goal: string, context: string, acceptance: readonly string[]) {
  const draft = await readGoal(goal);
  const background = context ? readMarkdown(context) : { text: "", bullets: [] };
  return {
    goal: draft.text,
    context: background.text,
    title: draft.title,
    fields: indexFields(draft.fields),
    written: [...draft.bullets, ...background.bullets.filter(({ hidden }) => hidden)],
    accepted: acceptance.map(readAccepted),
  };
}
