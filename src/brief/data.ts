import { DeputeError } from "../core/errors.ts";
import { bulletsOf, undecorated } from "./bullets.ts";
import { type Bullet, type Draft, toBullet } from "./draft.ts";
import type { Field } from "./fields.ts";
import { readLines } from "./lines.ts";
import { readMarkdown } from "./markdown.ts";
import { isGraded, kindOfName, type SectionKind } from "./sections.ts";

const DEEPEST = 64;

const isScalar = (value: unknown) => value !== null && value !== undefined && typeof value !== "object";

function statementsIn(text: string): string[] {
  return /[\r\n]/.test(text.trim()) ? bulletsOf(readLines(text), true) : [undecorated(text)].filter(Boolean);
}

/** A brief given as data. It is written out again only if hidden checks had to be taken from it. */
function readData(data: object, source: string, stringify: (data: unknown) => string): Draft {
  const bullets: Bullet[] = [];
  const collect = (texts: string[], kind: SectionKind) => {
    for (const text of texts) bullets.push(toBullet(text, kind));
  };

  /** Collects the bullets in a value, and returns the part of it that the worker may see. */
  function visit(value: unknown, kind: SectionKind | undefined, depth: number): unknown {
    if (depth > DEEPEST) {
      throw new DeputeError("invalid_input", `The brief nests deeper than ${DEEPEST} levels. Flatten it.`);
    }
    if (Array.isArray(value)) {
      return value.map((item) => visit(item, kind, depth + 1)).filter((item) => item !== undefined);
    }
    if (typeof value === "string") {
      const draft =
        /hidden/i.test(value) && kind !== "hidden"
          ? readMarkdown(isGraded(kind) && !value.includes("\n") ? `- ${value}` : value)
          : undefined;
      const hidden = draft?.bullets.filter((bullet) => bullet.hidden).map(({ text }) => text) ?? [];
      const shown = draft && hidden.length > 0 ? draft.text : value;
      if (isGraded(kind)) collect(statementsIn(shown), kind);
      collect(hidden, "hidden");
      return hidden.length > 0 && shown === "" ? undefined : shown;
    }
    if (typeof value !== "object" || value === null) return value;

    const entries = Object.entries(value);
    if (
      isGraded(kind) &&
      entries.every(
        ([key, item]) =>
          isScalar(item) && (key === "hidden" ? typeof item === "boolean" : kindOfName(key) !== "hidden"),
      )
    ) {
      // YAML reads "- Tests pass: npm test" as a mapping.
      const isHidden = entries.some(([key, item]) => key === "hidden" && item);
      const said = entries.filter(([key, item]) => typeof item !== "boolean" && key !== "id");
      const parts = said.map(([key, item]) =>
        /^(?:text|description|check)$/.test(key) ? `${item}` : `${key}: ${item}`,
      );
      collect(statementsIn(parts.join("; ")), isHidden ? "hidden" : kind);
      return isHidden ? undefined : value;
    }
    const kept = entries.flatMap(([key, item]) => {
      const named = typeof item === "boolean" ? undefined : kindOfName(key);
      const inner = kind !== "hidden" && isGraded(named) ? named : kind;
      const shown = visit(item, inner, depth + 1);
      return inner === "hidden" || shown === undefined ? [] : [[key, shown]];
    });
    return Object.fromEntries(kept);
  }

  const shown = visit(data, undefined, 0) ?? {};
  const fields = Object.entries(shown).flatMap(([key, value]): Field[] => {
    const values = [value].flat();
    return values.every(isScalar) ? [[key, values.join(", ").trim()]] : [];
  });
  return { text: bullets.some(({ hidden }) => hidden) ? stringify(shown) : source, bullets, fields };
}

/** A JSON brief, such as Ralph's prd.json; `undefined` for text that only starts like one. */
export function readJson(source: string): Draft | undefined {
  let data: object;
  try {
    data = JSON.parse(source);
  } catch {
    if (!/"(?:userStories|acceptance\w*|hidden\w*)"\s*:/.test(source)) return undefined;
    throw new DeputeError("invalid_input", "The brief is not valid JSON. Look for a stray comma or a missing quote.");
  }
  const draft = readData(data, source, (shown) => JSON.stringify(shown, null, 2));
  const title = ["title", "description", "goal", "project", "name"].flatMap((wanted) =>
    draft.fields.filter(([key, value]) => key === wanted && value),
  );
  return { ...draft, title: title[0]?.[1] };
}

/** YAML between `---` lines. What is not a valid mapping, as with `title: Fix: it`, is read line by line. */
export async function readFrontMatter(source: string, body: string): Promise<Draft> {
  const { CORE_SCHEMA, dump, load, YAMLException } = await import("js-yaml");
  try {
    // A star is more likely Markdown than an alias, and aliases can multiply without bound.
    const data = /(?:^|[\s[{,])\*\S/.test(body) ? undefined : load(body, { schema: CORE_SCHEMA });
    if (data instanceof Object) return readData(data, source, (shown) => `---\n${dump(shown, { lineWidth: -1 })}---\n`);
  } catch (error) {
    if (!(error instanceof YAMLException || error instanceof RangeError)) throw error;
  }
  const draft = readMarkdown(body.replace(/^(?=\w[\w-]{0,40}:(?:\s|$))([\w-]+):/gm, "**$1**:"));
  const shown = draft.text.replace(/^\*\*([\w-]+)\*\*:/gm, "$1:");
  return { ...draft, text: draft.bullets.some(({ hidden }) => hidden) ? `---\n${shown}---\n` : source };
}
