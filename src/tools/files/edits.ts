import { closeSync, constants, readFileSync, type Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { invalidInput } from "../../core/errors.ts";
import { MASKED } from "../../core/secrets.ts";
import type { ToolContext } from "../../core/tool.ts";
import {
  absolute,
  assertRegular,
  assertWritable,
  openRegular,
  readablePath,
  realPath,
  statIfPresent,
} from "./access.ts";
import { checkVersion } from "./versions.ts";

export const BOM = "\uFEFF";
export const LARGEST_EDIT = 16 * 1024 * 1024;

/** A file that a call may change, as the call found it. */
export interface Target {
  /** With links resolved. */
  readonly path: string;
  readonly stats: Stats | undefined;
  /** It may hold someone's change that the agent has not read. A patch keeps that, and a rewrite would not. */
  readonly unread?: boolean;
}

export interface Edit extends Target {
  /** Null deletes the file. */
  readonly text: string | null;
  /** The file whose mode and owner it gets, if not its own. */
  readonly like?: Stats;
}

/** Checks that this agent may write to a path, and would destroy nobody's work. */
export function targetOf(context: ToolContext, name: string): Target {
  if (name.endsWith("/"))
    throw invalidInput(`${name} names a folder. Give a file's path; its folders are made for you.`);
  return checked(context, readablePath(context.workspace, name));
}

/** Deleting a link removes the link, not what it points to. */
export function linkOf(context: ToolContext, name: string): Target | undefined {
  const given = absolute(context.workspace, name);
  const path = join(realPath(dirname(given)), basename(given));
  assertWritable(context.workspace, path);
  return statIfPresent(path)?.isSymbolicLink() ? checked(context, path) : undefined;
}

function checked(context: ToolContext, path: string): Target {
  assertWritable(context.workspace, path);
  const stats = statIfPresent(path);
  if (stats && !stats.isSymbolicLink()) assertRegular(stats, path);
  return { path, stats, ...(stats && checkVersion(context, path, stats)) };
}

export function bytesOf({ path }: Target): Buffer {
  const { fd, stats } = openRegular(path, constants.O_RDONLY);
  try {
    if (stats.size > LARGEST_EDIT) throw invalidInput(`${path} is past the 16 MB limit for edits. Use the terminal.`);
    return readFileSync(fd);
  } finally {
    closeSync(fd);
  }
}

export function assertUnmasked(text: string): void {
  if (!text.includes(MASKED)) return;
  throw invalidInput(
    `The text holds "${MASKED}", which stands for a secret that you cannot see. Writing it would destroy the ` +
      "secret. Use patch on the lines around it instead.",
  );
}

export const usesCrlf = (text: string): boolean => text.includes("\r\n") && !/(?<!\r)\n/.test(text);
export const toCrlf = (text: string): string => text.replace(/\r?\n/g, "\r\n");
