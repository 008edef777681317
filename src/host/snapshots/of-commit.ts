import { createReadStream, existsSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { join, relative } from "node:path";
import type { Workspace } from "../../core/workspace.ts";
import { askGit, git } from "../git.ts";
import { isWithin } from "../policy.ts";
import { takeSnapshot } from "../snapshot.ts";
import { fromRaw, isWithinReach, joinRaw, type RawPath, splitRaw, toRaw } from "./listing.ts";
import { FINGERPRINT_MODE, hiddenInside, inAttempt, LARGEST_COPY, storeOf } from "./writer.ts";

const LINK = "120000";
const SUBMODULE = "160000";
const LARGEST_LFS_POINTER = 1024;

interface Entry {
  readonly mode: string;
  readonly id: string;
  /** Relative to the workspace. */
  readonly path: RawPath;
}

type Sized = Entry & { readonly size: number };

/** A repository, or the part of one that the workspace holds. */
interface Source {
  readonly cwd: string;
  readonly commit: string;
  /** From the workspace to `cwd`: empty, or ending in a slash. */
  readonly prefix: RawPath;
}

interface Import {
  readonly now: ReadonlyMap<RawPath, Entry>;
  readonly folder: string;
  isHidden(path: RawPath): boolean;
  /** Runs git on the new snapshot's index. */
  inStore(args: string[], rows?: RawPath[], workTree?: string): Promise<Buffer>;
}

/** The snapshot that the workspace would give with `commit` checked out over all but the `kept` files. The repository is only read. */
export async function snapshotOfCommit(
  workspace: Workspace,
  commit: string,
  kept: readonly string[] = [],
): Promise<string> {
  const current = await takeSnapshot(workspace);
  const hidden = hiddenInside(workspace).map((path) => toRaw(relative(workspace.cwd, path)));
  return inAttempt(workspace, async (folder) => {
    const inStore: Import["inStore"] = (args, rows = [], cwd = folder) =>
      git(args, {
        cwd,
        privateDir: storeOf(workspace),
        config: { "core.protectNTFS": "false" },
        env: { GIT_WORK_TREE: cwd, GIT_INDEX_FILE: join(folder, "index") },
        input: joinRaw(rows),
      });
    const now = new Map(entriesIn(await inStore(["ls-tree", "-rz", current])).map((entry) => [entry.path, entry]));
    const isHidden = (path: RawPath) => hidden.some((part) => isWithin(part, path));
    await importSource({ cwd: workspace.cwd, commit, prefix: "" }, { now, folder, isHidden, inStore });
    const rows = kept.map(toRaw).map((path) => {
      const { mode = "0", id = "0".repeat(40) } = now.get(path) ?? {};
      return `${mode} ${id}\t${path}`;
    });
    if (rows.length > 0) await inStore(["update-index", "-z", "--index-info"], rows);
    return (await inStore(["write-tree"])).toString().trim();
  });
}

const entriesIn = (listing: Buffer, prefix = ""): Entry[] =>
  splitRaw(listing).map((row) => {
    const tab = row.indexOf("\t");
    const [mode = "", , id = ""] = row.slice(0, tab).split(/ +/);
    return { mode, id, path: prefix + row.slice(tab + 1) };
  });

async function importSource(source: Source, job: Import): Promise<void> {
  const { cwd, commit, prefix } = source;
  const [listing, fileMode] = await Promise.all([
    git(["ls-tree", "-rz", commit], { cwd }),
    askGit(["config", "--type=bool", "core.fileMode"], { cwd }),
  ]);
  const entries = entriesIn(listing, prefix).filter(({ path }) => !job.isHidden(path));
  const blobs = entries.filter(({ mode }) => mode !== SUBMODULE);
  const unfetched = await neverFetched(source, blobs, job);
  const files = blobs.filter((file) => !unfetched.has(file));
  const differing = await withSizes(
    cwd,
    files.filter(({ id, path }) => job.now.get(path)?.id !== id),
  );
  const converted = await onlyConverted(source, differing, job);
  const oldSizes = new Map(differing.filter((file) => !converted.has(file)).map(({ path, size }) => [path, size]));
  const rows = [...unfetched].map(fingerprintRow);
  const changed: Entry[] = [];
  for (const file of files) {
    const now = job.now.get(file.path);
    const size = oldSizes.get(file.path);
    if (now && size === undefined) {
      const modeCounts = now.mode !== FINGERPRINT_MODE && fileMode !== "false";
      rows.push(`${modeCounts ? file.mode : now.mode} ${now.id}\t${file.path}`);
    } else if ((size ?? 0) > LARGEST_COPY) rows.push(fingerprintRow(file));
    else changed.push(file);
  }
  await job.inStore(["update-index", "-z", "--index-info"], rows);
  if (changed.length > 0) await checkOut(source, changed, job);

  for (const { id, path } of entries.filter(({ mode }) => mode === SUBMODULE)) {
    const inner = join(cwd, fromRaw(path.slice(prefix.length)));
    const isCheckedOut = isWithinReach(cwd, inner) && existsSync(join(inner, ".git"));
    if (isCheckedOut && (await askGit(["rev-parse", "-q", "--verify", `${id}^{commit}`], { cwd: inner })))
      await importSource({ cwd: inner, commit: id, prefix: `${path}/` }, job);
    // Its files cannot be known, but that it is gone can.
    else if (!existsSync(inner))
      await job.inStore(["update-index", "-z", "--index-info"], [fingerprintRow({ id, path })]);
  }
}

const fingerprintRow = ({ id, path }: Omit<Entry, "mode">): RawPath =>
  `${FINGERPRINT_MODE} ${id.slice(0, 40)}\t${path}`;

/** The files that a partial clone has neither on disk nor in its objects, as outside a sparse checkout. */
async function neverFetched({ cwd, commit }: Source, files: readonly Entry[], { now }: Import): Promise<Set<Entry>> {
  const absent = files.filter(({ path }) => !now.has(path));
  if (absent.length === 0) return new Set();
  const listing = await git(["rev-list", "--quiet", "--objects", "--no-walk", "--missing=print", commit, "--"], {
    cwd,
  });
  const missing = new Set(listing.toString().split("\n"));
  return new Set(absent.filter(({ id }) => missing.has(`?${id}`)));
}

/** A size costs a read of its object, so it is asked for only where it matters. */
async function withSizes(cwd: string, files: readonly Entry[]): Promise<Sized[]> {
  if (files.length === 0) return [];
  const input = files.map(({ id }) => `${id}\n`).join("");
  const sizes = `${await git(["cat-file", "--batch-check=%(objectsize)"], { cwd, input })}`.split("\n");
  return files.map((file, index) => ({ ...file, size: Number(sizes[index]) }));
}

/**
 * The files that are as the commit has them, although the snapshot names them otherwise: converted line endings, LFS,
 * huge files. Each is read, since the repository's index is the worker's to write and can call anything unchanged.
 */
async function onlyConverted({ cwd, prefix }: Source, files: readonly Sized[], { now }: Import): Promise<Set<Entry>> {
  const doubtful = files.filter(({ id, mode, path }) => {
    const current = now.get(path);
    return current && current.id !== id && current.mode !== LINK && mode !== LINK;
  });
  if (doubtful.length === 0) return new Set();
  const absolute = ({ path }: Entry) => `${toRaw(cwd)}/${path.slice(prefix.length)}`;
  const lines = doubtful.map((file) => `"${absolute(file).replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"\n`);
  const hashed = await git(["hash-object", "--stdin-paths"], { cwd, input: Buffer.from(lines.join(""), "latin1") });
  const ids = hashed.toString().split("\n");
  const same = new Set(doubtful.filter(({ id }, index) => id === ids[index]));

  const small = doubtful.filter((file) => !same.has(file) && file.size <= LARGEST_LFS_POINTER);
  if (small.length === 0) return same;
  const blobs = await git(["cat-file", "--batch"], { cwd, input: small.map(({ id }) => `${id}\n`).join("") });
  let end = -1;
  for (const file of small) {
    const start = blobs.indexOf("\n", end + 1) + 1;
    end = start + file.size;
    const pointer = /^version https:\/\/git-lfs\S+\noid sha256:(\w+)\n/.exec(blobs.toString("latin1", start, end));
    if (pointer && pointer[1] === (await sha256Of(absolute(file)))) same.add(file);
  }
  return same;
}

async function sha256Of(path: RawPath): Promise<string> {
  const hash = (await import("node:crypto")).createHash("sha256");
  for await (const chunk of createReadStream(Buffer.from(path, "latin1"))) hash.update(chunk);
  return hash.digest("hex");
}

/** Through a real checkout, so that a changed file has the line endings that it had on disk. */
async function checkOut({ cwd, commit, prefix }: Source, files: readonly Entry[], job: Import): Promise<void> {
  const folder = await mkdtemp(`${job.folder}/`);
  const options = {
    cwd,
    config: { "core.splitIndex": "false", "core.sparseCheckout": "false" },
    env: { GIT_INDEX_FILE: join(folder, "index") },
  };
  const [subfolder] = await Promise.all([
    askGit(["rev-parse", "--show-prefix"], { cwd }),
    git(["read-tree", commit], options),
  ]);
  const workTree = join(folder, "files");
  const input = joinRaw(files.map(({ path }) => path.slice(prefix.length)));
  await git(["checkout-index", `--prefix=${workTree}/${fromRaw(prefix)}`, "-z", "--stdin"], { ...options, input });
  const paths = files.map(({ path }) => path);
  await job.inStore(["update-index", "--add", "-z", "--stdin"], paths, join(workTree, subfolder ?? ""));
}
