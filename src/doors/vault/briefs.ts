import { hash } from "node:crypto";
import type { Stats } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { parseBrief } from "../../brief/index.ts";
import { readTextFile } from "../../config/index.ts";
import { messageOf } from "../../core/errors.ts";
import { LIMITS } from "../../core/limits.ts";
import { expandTilde } from "../../core/tilde.ts";
import { resolveLinks } from "../../host/paths.ts";
import { parseDue } from "./due.ts";

/** What one file in tasks/ asks for. */
export interface VaultBrief {
  readonly name: string;
  readonly path: string;
  readonly modified: number;
  readonly text: string;
  readonly digest: string;
  readonly title: string;
  /** Relative to the vault. */
  readonly report: string;
  readonly after: readonly string[];
  readonly repo?: string | undefined;
  readonly branch?: string | undefined;
  readonly due?: number;
  readonly hasHiddenChecks?: boolean;
  /** Why it cannot be run. */
  readonly fault?: string;
}

const EXTENSION = /\.(?:md|markdown)$/i;
const NOT_A_BRIEF = /^[.~#]|\.sync-conflict-|conflicted copy|[([]conflict\b|_conflict-\d|\.(?:tmp|part)\.md$/i;

export const nameOf = (file: string): string => file.normalize().replace(EXTENSION, "");
export const isBriefFile = (file: string): boolean => EXTENSION.test(file) && !NOT_A_BRIEF.test(file);
export const defaultReport = (name: string): string => `reports/${name}-report.md`;

/** A path from a brief, with its links resolved. */
export function locate(dir: string, path: string): string {
  return resolveLinks(resolve(dir, expandTilde(path, homedir())));
}

/** Where a report really goes, relative to the vault. Throws for a place where none may go. */
export function reportPlace(dir: string, path: string, folderOf = (name: string) => locate(dir, name)): string {
  // A link in the file's own place is never followed: to a new report, that name is simply taken.
  const file = path.replaceAll("\\", "/");
  const place = relative(dir, join(folderOf(dirname(file)), basename(file)));
  if (place && !/^(?:tasks|claims|work)\/|(?:^|\/)\./i.test(place)) return place;
  throw new Error(`The report path ${path} leads out of the vault or into a reserved folder. Name one in reports/.`);
}

const namesIn = (list: string) =>
  list
    .split(/[,\n]|\]\]\s+\[\[/)
    .map((item) => nameOf(item.replace(/^[\s["'`]*(?:- )?(?:tasks\/)?|[\s\]"'`]+$/g, "")))
    .filter((name) => !/^(?:none|n\/a|-)?$/i.test(name));

/** Ticking a box or saving with other line ends is no edit. */
const digestOf = (text: string) =>
  hash(
    "sha256",
    text
      .replace(/\[x\]/gi, "[ ]")
      .replace(/\s{2,}|[^\S ]/g, " ")
      .trim(),
    "base64url",
  );

interface Reading {
  readonly dir: string;
  readonly timezone?: string;
  /** `locate`, which one scan need do only once for each folder. */
  folderOf(name: string): string;
}

export async function readBrief(file: string, stats: Stats, { dir, timezone, folderOf }: Reading): Promise<VaultBrief> {
  const name = nameOf(file);
  const modified = stats.mtimeMs;
  const path = `${dir}/tasks/${file}`;
  const brief: VaultBrief = {
    name,
    path,
    modified,
    text: "",
    digest: "",
    title: name,
    report: defaultReport(name),
    after: [],
  };
  const learn = (facts: Partial<VaultBrief>) => Object.assign(brief, facts);
  try {
    if (!stats.isFile()) throw new Error("A brief must be a plain file, not a link. Copy it into tasks/.");
    const text = readTextFile(path, { what: "brief", maxBytes: LIMITS.briefBytes });
    learn({ text, digest: digestOf(text) });
    const { title, fields, requirements } = await parseBrief({ goal: text });
    learn({ title, repo: fields.repo, branch: fields.branch, after: namesIn(fields.after ?? "") });
    learn({ hasHiddenChecks: requirements.some(({ hidden }) => hidden) });
    if (fields.report) learn({ report: reportPlace(dir, fields.report, folderOf) });
    return fields.due ? learn({ due: parseDue(fields.due, { timezone, now: modified }) }) : brief;
  } catch (error) {
    return learn({ fault: messageOf(error) });
  }
}
