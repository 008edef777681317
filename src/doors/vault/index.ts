import { resolve } from "node:path";
import { parseBrief } from "../../brief/index.ts";
import { DeputeError, invalidInput, messageOf } from "../../core/errors.ts";
import type { Door } from "../server/door.ts";
import { isBriefFile, nameOf } from "./briefs.ts";
import { createFile, initVault, numbered } from "./files.ts";

function nameFor(title: string): string {
  const words = title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["task"];
  return `${new Date().toISOString().slice(0, 10)}-${[...words.join("-")].slice(0, 48).join("")}`;
}

/** Writes a brief whole, never over another, and resolves with its path. */
export async function addBrief(dir: string, { text, name }: { text: string; name?: string | undefined }) {
  const { title } = await parseBrief({ goal: text });
  const file = `${name === undefined ? nameFor(title) : nameOf(name)}.md`;
  if (!isBriefFile(file) || /[/\\\p{Cc}]/u.test(file)) {
    throw invalidInput(`${JSON.stringify(file)} cannot name a brief. Use a plain file name.`);
  }
  await initVault(dir);
  for (let n = 1; ; n++) {
    const path = resolve(dir, "tasks", numbered(file, n));
    if (await createFile(path, text.endsWith("\n") ? text : `${text}\n`)) return path;
    if (name !== undefined) throw new DeputeError("conflict", `${path} exists already. Choose another name.`);
  }
}

/** Watches `vault.path`, if it is set. Returns the way to stop. */
export function startVault(door: Door): () => Promise<void> {
  const dir = door.depute.settings.config.vault.path;
  if (!dir) return async () => {};
  const stop = new AbortController();
  const done = Promise.all([import("./run.ts"), initVault(dir)])
    .then(([{ runVault }]) => runVault({ ...door, dir, closing: stop.signal }, { watch: true }))
    .catch((error) => door.log("error", `The vault ${dir} is not being watched: ${messageOf(error)}`));
  return async () => {
    stop.abort();
    await done;
  };
}
