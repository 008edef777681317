import type { Brief } from "../core/brief.ts";
import { DeputeError } from "../core/errors.ts";
import { LIMITS } from "../core/limits.ts";
import type { Bullet } from "./draft.ts";

export interface BriefInput {
  readonly goal: string;
  readonly context?: string;
  readonly acceptance?: readonly string[];
}

interface Parts {
  readonly goal: string;
  readonly context: string;
  readonly title?: string;
  readonly fields: Brief["fields"];
  /** Bullets that the goal or context holds. */
  readonly written: readonly Bullet[];
  /** Bullets given beside them. */
  readonly accepted: readonly Bullet[];
}

const LONGEST_TITLE = 100;

/** Text copied from a terminal carries these, and they would disguise a heading. */
const COLOUR_CODE = /\p{Cc}(?<!\s)\[[\d;]*m/gu;

/** One line with no markup in it: nothing to parse, so the parser is not even loaded. */
const isSentence = (text: string) => !/[\r\n:：✅✓✔]|^[^A-Za-z`]|^(?:[A-Z]+[- ]?\d|[a-z][.)])|hidden/i.test(text);

const refusal = (message: string) => new DeputeError("invalid_input", message);

function checkCount(bullets: number): void {
  if (bullets <= LIMITS.requirements) return;
  throw refusal(`The brief has ${bullets} acceptance bullets, and the limit is ${LIMITS.requirements}. Split it.`);
}

function checkInput({ goal, context = "", acceptance = [] }: BriefInput) {
  checkCount(acceptance.length);
  const bytes = [goal, context, ...acceptance].reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  if (bytes > LIMITS.briefBytes) {
    const limit = `${LIMITS.briefBytes / 2 ** 20} MB`;
    throw refusal(`The brief is larger than the limit of ${limit}. Put long material in files, and name them.`);
  }
  const bullets = acceptance.map((text) => text.trim());
  if (bullets.includes("")) throw refusal("An acceptance bullet is empty. Say what to check, or leave it out.");
  return { goal: goal.replace(COLOUR_CODE, "").trim(), context: context.trim(), acceptance: bullets };
}

function titleOf(text: string): string {
  const line = /^.*[^\s#*=_-].*$/m.exec(text.slice(0, 4 * LONGEST_TITLE))?.[0] ?? "";
  const words = line
    .replace(/^\s*#+\s/, "")
    .replace(/^\s*task:\s*(?=\S)/i, "")
    .replace(/[\s\p{Cc}]+/gu, " ");
  const characters = [...words.trim()];
  return characters.length > LONGEST_TITLE ? `${characters.slice(0, LONGEST_TITLE - 1).join("")}…` : words.trim();
}

const asBullet = (text: string): Bullet => ({
  text: text.replace(/[\r\n]\s*/g, " "),
  section: "acceptance",
  hidden: false,
});

function assemble({ goal, context, title, fields, written, accepted }: Parts): Brief {
  if (goal.trim() === "") throw refusal("The goal is empty. Say what the agent should do.");
  checkCount(written.length + accepted.length);
  const list = accepted.flatMap(({ text, hidden }) => (hidden ? [] : `- ${text}`)).join("\n");
  const sections = [goal.trim(), context.trim() && `## Context\n${context.trim()}`, list && `## Acceptance\n${list}`];
  return {
    title: titleOf(title?.trim() || goal.trim()),
    text: sections.filter(Boolean).join("\n\n"),
    requirements: [...written, ...accepted].map((bullet, index) => ({ id: `req-${index + 1}`, ...bullet })),
    fields,
  };
}

/** A brief whose goal is taken as it is, such as one that an agent writes for its child. */
export function plainBrief(input: BriefInput): Brief {
  const { goal, context, acceptance } = checkInput(input);
  return assemble({ goal, context, fields: {}, written: [], accepted: acceptance.map(asBullet) });
}

/** Kept, since importing a module again takes a fifth as long as parsing a brief. */
let parser: typeof import("./parse.ts") | undefined;

/** A brief whose goal is a sentence, Markdown or JSON. */
export async function parseBrief(input: BriefInput): Promise<Brief> {
  const { goal, context, acceptance } = checkInput(input);
  if ([goal, context, ...acceptance].every(isSentence)) return plainBrief(input);
  parser ??= await import("./parse.ts");
  const parts = await parser.parseParts(goal, context, acceptance);
  const accepted = acceptance.flatMap((text, index) => {
    const bullets = parts.accepted[index] ?? [];
    return bullets.length > 0 ? bullets : asBullet(text);
  });
  return assemble({ ...parts, accepted });
}
