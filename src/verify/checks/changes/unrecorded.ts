import { createHash, randomUUID } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Workspace } from "../../../core/workspace.ts";
import { isWithin } from "../../../host/policy.ts";
import { filesUnder } from "../../../host/snapshots/ignored.ts";
import { hiddenInside } from "../../../host/snapshots/writer.ts";
import { filesIn } from "./diff.ts";
import { isVirtualenv, LITTER, OUTPUT } from "./generated.ts";

function foldersOf(files: Iterable<string>): Set<string> {
  const folders = new Set(["./"]);
  for (const file of files)
    for (let up = dirname(file); !folders.has(`${up}/`); up = dirname(up)) folders.add(`${up}/`);
  return folders;
}

/** What is on disk and not in `snapshot`, less litter. Output folders can be huge, so they are named and not entered. */
export async function unrecordedIn(workspace: Workspace, snapshot: string) {
  const { cwd } = workspace;
  const recorded = new Set(await filesIn({ workspace }, snapshot));
  const sourceFolders = foldersOf(recorded);
  const hidden = hiddenInside(workspace);
  const isUnrecorded = (path: string) =>
    !recorded.has(path) &&
    !recorded.has(path.normalize()) &&
    !LITTER.test(path) &&
    !hidden.some((part) => isWithin(part, `${cwd}/${path}`));
  const outputFolders: string[] = [];
  const files = await filesUnder(cwd, "", (path) => {
    if (!isUnrecorded(path)) return false;
    if (!path.endsWith("/") || sourceFolders.has(path)) return true;
    if (OUTPUT.test(path)) outputFolders.push(path);
    return !OUTPUT.test(path) && !isVirtualenv(join(cwd, path));
  });
  return { files, outputFolders, recorded, sourceFolders, isUnrecorded };
}

const inventoryFile = ({ snapshots }: Workspace, id: string) => join(snapshots, "inventories", id);

/** Keeps the names of those files and returns the list's id, since a file that is gone has no clock to tell by. */
export async function takeInventory(workspace: Workspace, snapshot: string): Promise<string> {
  const names = JSON.stringify([...(await unrecordedIn(workspace, snapshot)).files.keys()]);
  const id = createHash("sha1").update(names).digest("hex");
  const draft = inventoryFile(workspace, randomUUID());
  await mkdir(dirname(draft), { recursive: true });
  await writeFile(draft, names, { flush: true });
  await rename(draft, inventoryFile(workspace, id));
  return id;
}

/** `undefined` if it was taken on another machine. */
export const readInventory = (workspace: Workspace, id: string): Promise<Set<string> | undefined> =>
  readFile(inventoryFile(workspace, id), "utf8").then(
    (names) => new Set<string>(JSON.parse(names)),
    () => undefined,
  );
