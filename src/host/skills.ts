import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { FAILSAFE_SCHEMA, load } from "js-yaml";
import { DeputeError, messageOf } from "../core/errors.ts";
import { LIMITS } from "../core/limits.ts";
import type { Skill } from "../core/task.ts";
import type { Policy } from "../core/workspace.ts";
import { resolveLinks } from "./paths.ts";
import { accessTo, isWithin } from "./policy.ts";

const PROJECT_PLACES = [".depute/skills", ".agents/skills", ".claude/skills", ".hermes/skills", "skills"];
const MAX_DEPTH = 4;
const NAMES_SHOWN = 50;
const FRONT_MATTER = /^---[ \t]*\n([\s\S]*?)^---[ \t]*$/m;

export interface SkillOptions {
  readonly cwd: string;
  readonly home: string;
  /** The task's: a project's skill may not be a link to a file that it hides. */
  readonly policy?: Policy;
}

interface Place {
  readonly folder: string;
  /** A repository is someone else's writing: its links may not lead out of it. The home's may. */
  readonly project?: string;
}

interface Entry {
  /** Its path under the place, such as `research/arxiv`. */
  readonly id: string;
  readonly names: readonly string[];
  /** Or why it cannot be used, which matters only to someone who asks for it. */
  readonly skill: Skill | string;
}

/** The nearest place that has a name wins: the working folder, its parents up to the repository's root, the home. */
export function loadSkills(names: readonly string[], { cwd, home, policy }: SkillOptions): Skill[] {
  const places = placesFor(resolveLinks(resolve(cwd)), home);
  const scanned: Entry[][] = [];

  function find(name: string): Skill {
    for (const [index, place] of places.entries()) {
      scanned[index] ??= scan(place, policy);
      const matches = scanned[index].filter((entry) => entry.names.includes(normal(name)));
      if (matches.length > 0) return only(name, matches);
    }
    const labels = scanned.flat().map(({ id, skill }) => (typeof skill === "string" ? `${id} (unreadable)` : id));
    const known = [...new Set(labels)];
    const more = known.length > NAMES_SHOWN ? ` and ${known.length - NAMES_SHOWN} more` : "";
    const next = known.length
      ? `Choose from: ${known.slice(0, NAMES_SHOWN).join(", ")}${more}.`
      : `Put a folder with a SKILL.md in the project's .agents/skills or in ${join(home, "skills")}.`;
    throw new DeputeError("invalid_input", `There is no skill ${JSON.stringify(name)}. ${next}`);
  }

  return [...new Map(names.map(find).map((skill) => [skill.path, skill])).values()];
}

const normal = (name: string): string => name.trim().normalize().toLowerCase();

function only(name: string, matches: readonly Entry[]): Skill {
  const exact = matches.find(({ id }) => normal(id) === normal(name));
  const { skill } = exact ?? (matches.length === 1 ? matches[0] : undefined) ?? {};
  if (typeof skill === "object") return skill;
  const why = skill ?? `could be any of ${matches.map(({ id }) => id).join(", ")}. Name one of those.`;
  throw new DeputeError("invalid_input", `The skill ${JSON.stringify(name)} ${why}`);
}

function placesFor(cwd: string, home: string): Place[] {
  const upwards = [cwd];
  for (let folder = cwd; folder !== dirname(folder); folder = dirname(folder)) upwards.push(dirname(folder));
  const project = upwards.find((folder) => existsSync(join(folder, ".git"))) ?? cwd;
  const own = upwards
    .filter((folder) => isWithin(project, folder))
    .flatMap((folder) => PROJECT_PLACES.map((place) => ({ folder: join(folder, place), project })));
  const shared = join(home, "skills");
  return [...own.filter(({ folder }) => folder !== shared), { folder: shared }];
}

function scan({ folder: top, project }: Place, policy?: Policy): Entry[] {
  const entries: Entry[] = [];
  const seen = new Set<string>();
  const folders = [{ folder: top, depth: 0 }];
  for (const { folder, depth } of folders) {
    if (depth > 0 && existsSync(join(folder, "SKILL.md"))) {
      entries.push(entryAt(folder, relative(top, folder), project, policy));
      continue;
    }
    const real = resolveLinks(folder);
    if (depth === MAX_DEPTH || seen.has(real) || (project && !isWithin(project, real))) continue;
    seen.add(real);
    for (const name of subfolders(real)) folders.push({ folder: join(folder, name), depth: depth + 1 });
  }
  return entries;
}

function subfolders(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter((entry) => !entry.isFile() && !entry.name.startsWith(".") && entry.name !== "node_modules")
      .map(({ name }) => name)
      .sort();
  } catch {
    return [];
  }
}

function entryAt(folder: string, id: string, project?: string, policy?: Policy): Entry {
  const names = [id, basename(id)].map(normal);
  const file = join(folder, "SKILL.md");
  try {
    const path = resolveLinks(folder);
    const real = resolveLinks(file);
    if (project && !(isWithin(project, path) && isWithin(project, real))) {
      throw new Error("it is a link that leads outside the project. Copy it in, or move it to the home's skills");
    }
    if (project && (!/\.md$/i.test(real) || (policy && accessTo(policy, real) === "none"))) {
      throw new Error("it is a link to a file that is hidden or is not Markdown");
    }
    const { name = basename(id), text } = parseSkill(readSkill(real));
    return { id, names: [...names, normal(name)], skill: { name, path, text } };
  } catch (error) {
    return { id, names, skill: `cannot be read from ${file}: ${messageOf(error)}.` };
  }
}

function readSkill(file: string): string {
  const stats = statSync(file);
  if (!stats.isFile()) throw new Error("it is not a file");
  if (stats.size > LIMITS.briefBytes) throw new Error(`it is over the limit of ${LIMITS.briefBytes / 2 ** 20} MB`);
  const bytes = readFileSync(file);
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error("it is not UTF-8 text. Save it as UTF-8");
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n").trim();
}

function parseSkill(content: string): { name?: string; text: string } {
  if (!content) throw new Error("it is empty");
  const header = FRONT_MATTER.exec(content);
  if (header?.index !== 0) return { text: content };
  // Only the name's line is parsed: descriptions often hold an unquoted colon, which is not valid YAML.
  const [, value = ""] = /^name[ \t]*:(.*)/m.exec(header[1] ?? "") ?? [];
  const name = load(value, { schema: FAILSAFE_SCHEMA });
  const text = content.slice(header[0].length).trim() || content;
  return typeof name === "string" && name ? { name, text } : { text };
}
