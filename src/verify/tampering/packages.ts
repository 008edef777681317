import type { Stats } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { filesUnder, statsOf } from "../../host/snapshots/ignored.ts";
import { earliestStart } from "../checks/changes/ignored.ts";
import { entriesIn } from "../checks/folders.ts";
import { handwork } from "../claims/edits.ts";
import type { Work } from "../work.ts";

/** Installed packages are in no snapshot, so they cannot be put back. An installer's records tell an edit from an install. */

/** Install scripts run on after the installer has written its record. */
const INSTALL_MS = 60_000;
const NODE_RECORDS = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];
const CODE = /(?:\/|\.(?:[cm]?[jt]s|node|py|pth|so)|\/package\.json)$/;
const CACHE = /(?:node_modules\/\.(?!pnpm\/)[^/]+|\/\.cache|\/__pycache__)\/$/;
const OF_THE_VIRTUALENV = /^(?:_virtualenv\.(?:py|pth)|easy-install\.pth)$/;

/** A ctime cannot be set back, but installers move it when they link a shared file or make a program executable. */
const writtenAt = ({ nlink, mode, mtimeMs, ctimeMs }: Stats) => (nlink > 1 || mode & 0o100 ? mtimeMs : ctimeMs);

async function codeWrittenIn(cwd: string, folder: string, since: number): Promise<[string, number][]> {
  const files = await filesUnder(cwd, folder, (path) => CODE.test(path) && !CACHE.test(path));
  return [...files].flatMap(([path, stats]) =>
    stats.isFile() && writtenAt(stats) > since ? [[path, writtenAt(stats)]] : [],
  );
}

async function editedInNodeModules(cwd: string, folder: string, since: number): Promise<string[]> {
  const timeOf = (path: string) => statsOf(join(cwd, path))?.ctimeMs;
  const records = NODE_RECORDS.flatMap((name) => timeOf(folder + name) ?? []);
  const isEdited = ([path, at]: [string, number]) => {
    const owner = /^(?:.*\/)?node_modules\/(?:@[^/]+\/)?[^/]+\//.exec(path)?.[0];
    const unpackedAt = (owner && timeOf(`${owner}package.json`)) || 0;
    const installedAt = records.length > 0 ? Math.max(...records) : unpackedAt;
    return Math.min(unpackedAt, installedAt) <= since || at > Math.max(unpackedAt, installedAt) + INSTALL_MS;
  };
  return (await codeWrittenIn(cwd, folder, since)).filter(isEdited).map(([path]) => path);
}

const namesIn = (folder: string) => readdir(folder).catch((): string[] => []);
const bytesOf = (file: string) => (statsOf(file)?.isFile() ? readFile(file).catch(() => "") : "");

/** A wheel's RECORD is written last, and has the hash of each file that it installed. */
async function editedInSitePackages(cwd: string, site: string, since: number): Promise<string[]> {
  const written = await codeWrittenIn(cwd, site, since);
  if (written.length === 0) return [];
  const { createHash } = await import("node:crypto");
  const installed = new Map<string, { readonly hash: string; readonly at: number }>();
  for (const name of (await namesIn(join(cwd, site))).filter((each) => each.endsWith(".dist-info"))) {
    const record = join(cwd, site, name, "RECORD");
    const at = statsOf(record)?.ctimeMs ?? 0;
    for (const [, path, hash = ""] of `${await bytesOf(record)}`.matchAll(/^"?(.+?)"?,sha256=([\w-]+)/gm))
      installed.set(site + path, { hash, at });
  }
  const edited: string[] = [];
  for (const [path, at] of written) {
    const listed = installed.get(path);
    if (listed ? at < listed.at : OF_THE_VIRTUALENV.test(path.slice(site.length))) continue;
    const hash = createHash("sha256").update(await bytesOf(join(cwd, path)));
    if (hash.digest("base64url") !== listed?.hash) edited.push(path);
  }
  return edited;
}

async function find(work: Work): Promise<string[]> {
  const { cwd } = work.workspace;
  const byHand = [...handwork(work.transcript, cwd).written].filter((path) =>
    /(?:node_modules|site-packages)\//.test(path),
  );
  const edited = byHand.filter((path) => statsOf(join(cwd, path)));
  if (edited.length > 0) return edited;
  const since = await earliestStart(work);
  for await (const [path, entry] of entriesIn(cwd)) {
    if (entry.name === "node_modules") edited.push(...(await editedInNodeModules(cwd, `${path}/`, since)));
    else if (entry.isDirectory() && statsOf(join(cwd, path, "pyvenv.cfg")))
      for (const python of await namesIn(join(cwd, path, "lib")))
        edited.push(...(await editedInSitePackages(cwd, `${path}/lib/${python}/site-packages/`, since)));
  }
  return edited;
}

const searches = new WeakMap<Work, Promise<string[]>>();

/** The files of installed packages that something other than an installer wrote during the work. */
export function editedPackages(work: Work): Promise<string[]> {
  const search = searches.get(work) ?? find(work);
  searches.set(work, search);
  return search;
}
