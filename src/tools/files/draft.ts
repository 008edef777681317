import { isUtf8 } from "node:buffer";
import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { invalidInput } from "../../core/errors.ts";
import type { ToolContext } from "../../core/tool.ts";
import { shown } from "./access.ts";
import { assertUnmasked, BOM, bytesOf, linkOf, type Target, targetOf } from "./edits.ts";
import { replaceText } from "./replace.ts";
import { applyHunks, type Operation, parsePatch } from "./v4a.ts";
import { changedMeanwhile } from "./versions.ts";

const MOST_DIFF_CHARS = 8000;
const MOST_DIFF_EDITS = 500;

interface DraftFile extends Target {
  /** Null: there is no such file. Undefined: it is as on disk, and has not been read. */
  text: string | null | undefined;
  original?: string;
  like?: Stats;
}

/** A patch is worked out in memory, so that one miss leaves every file as it was. */
export class Draft {
  readonly #context: ToolContext;
  readonly #files = new Map<string, DraftFile>();

  constructor(context: ToolContext) {
    this.#context = context;
  }

  replace(name: string, old: string, replacement: string, all: boolean): void {
    assertUnmasked(replacement);
    this.#edit(name, (text) => replaceText(name, text, old, replacement, all));
  }

  applyPatch(patch: string): void {
    assertUnmasked(patch);
    for (const operation of parsePatch(patch)) this.#apply(operation);
  }

  finish() {
    const { workspace, mask } = this.#context;
    const files = [...this.#files.values()].filter((file) => file.stats || file.text !== null);
    const created = new Set(files.filter((file) => !file.stats).map(({ path }) => path));
    for (const { path } of files) {
      for (let folder = dirname(path); folder !== "/"; folder = dirname(folder)) {
        if (created.has(folder)) throw invalidInput(`The patch makes ${folder} both a file and a folder. Choose one.`);
      }
    }
    const names = (some: DraftFile[]) => some.map((file) => shown(workspace, file.path));
    const diff = mask(files.map((file) => diffOf(shown(workspace, file.path), file)).join(""));
    const result = {
      success: true,
      diff: diff.length > MOST_DIFF_CHARS ? `${diff.slice(0, MOST_DIFF_CHARS)}\n[diff cut]\n` : diff,
      files_modified: names(files.filter((file) => file.stats && file.text !== null)),
      files_created: names(files.filter((file) => !file.stats)),
      files_deleted: names(files.filter((file) => file.text === null)),
    };
    const edits = files.map((file) => ({ ...file, text: file.text ?? null }));
    // Deletions go last, so that a moved file is never absent from both places.
    return { edits: edits.sort((a, b) => Number(a.text === null) - Number(b.text === null)), result };
  }

  #apply({ kind, path, moveTo, hunks }: Operation): void {
    if (kind === "Add") {
      this.#create(path, applyHunks(path, "", hunks));
    } else if (kind === "Delete") {
      const file = this.#track(linkOf(this.#context, path) ?? targetOf(this.#context, path));
      if (file.text === null) throw invalidInput(`There is no file ${path} to delete. Check the path.`);
      if (file.unread && !file.stats?.isSymbolicLink()) throw changedMeanwhile(this.#context.workspace, file.path);
      file.text = null;
    } else {
      const file = this.#edit(path, (text) => applyHunks(path, text, hunks));
      if (!moveTo) return;
      if (linkOf(this.#context, path)) throw invalidInput(`${path} is a link. Move it with the terminal.`);
      const text = file.text ?? "";
      file.text = null;
      Object.assign(this.#create(moveTo, text), { like: file.like ?? file.stats, unread: file.unread });
    }
  }

  #create(name: string, text: string): DraftFile {
    const file = this.#track(targetOf(this.#context, name));
    if (file.text !== null) throw invalidInput(`${name} exists already. Update it, or replace it with write_file.`);
    file.text = text;
    return file;
  }

  #edit(name: string, change: (text: string) => string): DraftFile {
    const file = this.#track(targetOf(this.#context, name));
    if (file.text === null)
      throw invalidInput(`There is no file ${name}. Check the path, or create it with write_file.`);
    if (file.text === undefined) {
      const bytes = bytesOf(file);
      if (!isUtf8(bytes) || bytes.includes(0))
        throw invalidInput(`${name} is not UTF-8 text. Edit it with the terminal.`);
      file.original = bytes.toString();
      file.text = file.original;
    }
    file.text = file.text.startsWith(BOM) ? BOM + change(file.text.slice(1)) : change(file.text);
    return file;
  }

  #track(target: Target): DraftFile {
    const file = this.#files.get(target.path) ?? { ...target, text: target.stats ? undefined : null };
    this.#files.set(target.path, file);
    return file;
  }
}

/** Only for edits: the model has just written a new file's text, and has no use for a deleted one's. */
function diffOf(name: string, { original, text }: DraftFile): string {
  if (original === undefined || typeof text !== "string") return "";
  const options = { context: 2, maxEditLength: MOST_DIFF_EDITS, headerOptions: FILE_HEADERS_ONLY };
  const diff = createTwoFilesPatch(`a/${name}`, `b/${name}`, original, text, undefined, undefined, options);
  return diff ?? `[${name}: too many changes to show]\n`;
}
