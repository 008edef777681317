import type { Stats } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { filesUnder, statsOf } from "../../host/snapshots/ignored.ts";
import { earliestStart } from "../checks/changes/ignored.ts";
import { entriesIn } from "../checks/folders.ts";
import { handwork } from "../claims/edits.ts";
import { oncePer } from "../once-per.ts";
import type { Work } from "../work.ts";

/** Installed packages are in no snapshot, so they cannot be put back. An installer's records tell an edit from an install. */

/** Install scripts run on after the installer has written its record. */
const INSTALL_MS = 60_000;
const UNPACK_MS = 1000;
const NODE_RECORDS = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];
const CODE = /(?:\/|\.(?:[cm]?[jt]s|node|py|pth|so)|\/package\.json)$/;
const CACHE = /node_modules\/\.(?!pnpm\/)[^/]+\/?$|\/(?:\.cache|__pycache__)\/$/;
const OF_THE_VIRTUALENV = /^(?:_virtualenv\.(?:py|pth)|easy-install\.pth)$/;

/** A ctime cannot be set back, but installers move it when they link a shared file or make a program executable. */
const writtenAt = ({ nlink, mode, mtimeMs, ctimeMs }: Stats) => (nlink > 1 || mode & 0o100 ? mtimeMs : ctimeMs);

async function codeWrittenIn(cwd: string, folder: string, since: number): Promise<[string, number][]> {
  const files = await filesUnder(cwd, folder, (path) => CODE.test(path) && !CACHE.test(path));
  return [...files].flatMap(([path, stats]) =>
    stats.isFile() && writtenAt(stats) > since ? [[path, writtenAt(stats)]] : [],
  );
}

/** When the package that holds a file was unpacked. Some ship a node_modules of their own, with no manifests in it. */
function unpackedAt(cwd: string, path: string): number {
  const owner = /^((?:.*\/)?)node_modules\/(?:@[^/]+\/)?[^/]+\//.exec(path);
  if (!owner) return 0;
  return statsOf(join(cwd, owner[0], "package.json"))?.ctimeMs ?? unpackedAt(cwd, owner[1] ?? "");
}

/** 0 if the installer leaves no record. */
const recordedAt = (cwd: string, folder: string) =>
  Math.max(...NODE_RECORDS.map((name) => statsOf(join(cwd, folder, name))?.ctimeMs ?? 0));

async function editedInNodeModules(cwd: string, folder: string, since: number): Promise<string[]> {
  const recorded = recordedAt(cwd, folder);
  const isEdited = ([path, at]: [string, number]) => {
    const unpacked = unpackedAt(cwd, path);
    return Math.min(unpacked, recorded || unpacked) <= since || at > Math.max(unpacked, recorded) + INSTALL_MS;
  };
  return (await codeWrittenIn(cwd, folder, since)).filter(isEdited).map(([path]) => path);
}

const namesIn = (folder: string) => readdir(folder).catch((): string[] => []);
const bytesOf = (file: string) => (statsOf(file)?.isFile() ? readFile(file).catch(() => "") : "");

/** A wheel's RECORD is written last, and has the hash of each file that it installed. */
async function recordsOf(cwd: string, site: string) {
  const installed = new Map<string, { readonly hash: string; readonly at: number }>();
  for (const name of (await namesIn(join(cwd, site))).filter((each) => each.endsWith(".dist-info"))) {
    const record = join(cwd, site, name, "RECORD");
    const at = statsOf(record)?.ctimeMs ?? 0;
    // Poetry lists the files of an editable install by their absolute paths.
    for (const [, path = "", hash = ""] of `${await bytesOf(record)}`.matchAll(/^"?(.+?)"?,sha256=([\w-]+)/gm))
      installed.set(relative(cwd, resolve(cwd, site, path)), { hash, at });
  }
  return installed;
}

const hashOf = async (file: string) =>
  (await import("node:crypto"))
    .createHash("sha256")
    .update(await bytesOf(file))
    .digest("base64url");

async function editedInSitePackages(cwd: string, site: string, since: number): Promise<string[]> {
  const written = await codeWrittenIn(cwd, site, since);
  if (written.length === 0) return [];
  const installed = await recordsOf(cwd, site);
  const edited: string[] = [];
  for (const [path, at] of written) {
    const listed = installed.get(path);
    if (listed ? at < listed.at : OF_THE_VIRTUALENV.test(path.slice(site.length))) continue;
    if ((await hashOf(join(cwd, path))) !== listed?.hash) edited.push(path);
  }
  return edited;
}

/** Whether what the worker itself wrote to `path` is in a package, and no install has replaced it since. */
async function isStillEdited(cwd: string, path: string): Promise<boolean> {
  const [folder, kind] = /^.*?(node_modules|site-packages)\//.exec(path) ?? [];
  const stats = statsOf(join(cwd, path));
  if (!folder || !stats) return false;
  if (kind === "site-packages")
    return (await hashOf(join(cwd, path))) !== (await recordsOf(cwd, folder)).get(path)?.hash;
  // A manifest cannot vouch for itself.
  const replacedBy = Math.min(recordedAt(cwd, folder), unpackedAt(cwd, path) + UNPACK_MS);
  return path.endsWith("/package.json") || writtenAt(stats) > replacedBy;
}

/** The files of installed packages that something other than an installer wrote during the work. */
export const editedPackages = oncePer(async (work: Work): Promise<string[]> => {
  const { cwd } = work.workspace;
  const edited: string[] = [];
  for (const path of handwork(work.transcript, cwd).written) if (await isStillEdited(cwd, path)) edited.push(path);
  if (edited.length > 0) return edited;
  const since = await earliestStart(work);
  for await (const [path, entry] of entriesIn(cwd)) {
    if (entry.name === "node_modules") edited.push(...(await editedInNodeModules(cwd, `${path}/`, since)));
    else if (entry.isDirectory() && statsOf(join(cwd, path, "pyvenv.cfg")))
      for (const python of await namesIn(join(cwd, path, "lib")))
        edited.push(...(await editedInSitePackages(cwd, `${path}/lib/${python}/site-packages/`, since)));
  }
  return edited;
});
