import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DeputeError, hasCode } from "../../core/errors.ts";
import type { Checkpoint } from "../../core/task.ts";
import type { Env } from "../environment.ts";
import { askGit, configPlacesIn, type GitOptions, git, tryGit } from "../git.ts";
import { commitAt, hasAttribute, patchBetween } from "../trees/git.ts";
import { PROTOCOLS } from "./address.ts";

const ATTEMPTS = 3;
const IDS_A_CALL = 1000;
/** The first fetch of a large repository is slow. */
const TRANSFER_MS = 30 * 60_000;
/** Ignored in every clone, so that neither depute nor an agent's `git add -A` takes them along. */
const SECRET_FILES = ".env .env.* !.env.example !.env.sample !.env.template .netrc .git-credentials id_rsa id_ed25519";
/** Of git's own variables, only those that say how to log in are kept. */
const NOT_FOR_GIT = /^(PATH$|LC_ALL$|GIT_(?!SSH|SSL|ASKPASS|PROXY|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)))/;
const PUSH = ["push", "-q", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];

export const checkpointRef = (sessionId: string, name: string): string => `refs/depute/${sessionId}/${name}`;

/** This machine's copy of a remote. It talks to the remote outside the sandbox, with the runner's credentials. */
export class Clone {
  readonly options: GitOptions;
  readonly #url: string;
  readonly #env: Env;

  constructor(folder: string, url: string, env: Env) {
    this.options = { cwd: folder, env: { GIT_DIR: folder } };
    this.#url = url;
    this.#env = env;
  }

  async create(): Promise<void> {
    const { cwd } = this.options;
    if (existsSync(cwd)) return;
    await mkdir(dirname(cwd), { recursive: true, mode: 0o700 });
    const draft = await mkdtemp(`${cwd}-`);
    try {
      const inDraft = { cwd: draft, env: { GIT_DIR: draft } };
      const tips = await this.#talk(["ls-remote"], ["HEAD", "refs/heads/*"], inDraft);
      const format = /^\w{64}\t/.test(tips) ? "sha256" : "sha1";
      await git(["init", "-q", "--bare", "--template=", `--object-format=${format}`], inDraft);
      // The config is read-only in the sandbox, where `git submodule init` would write. A relative URL needs the origin.
      await git(["config", "submodule.active", "."], inDraft);
      await git(["config", "remote.origin.url", this.#url], inDraft);
      for (const name of ["info", "logs", "lfs"]) await mkdir(join(draft, name));
      await writeFile(join(draft, "info", "exclude"), `${SECRET_FILES.replaceAll(" ", "\n")}\n`);
      await rename(draft, cwd);
    } catch (error) {
      if (!hasCode(error, "ENOTEMPTY", "EEXIST")) throw error;
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  }

  /** The commit that a ref of the remote is at, if it has that ref. */
  async tipOf(ref: string): Promise<string | undefined> {
    return (await this.#list(ref)).get(ref);
  }

  /** The remote's refs that hold a session's checkpoints. */
  async refsOf(sessionId: string): Promise<string[]> {
    return [...(await this.#list(checkpointRef(sessionId, "*"))).keys()];
  }

  async #list(pattern: string): Promise<Map<string, string>> {
    const rows = [...(await this.#talk(["ls-remote"], [pattern])).matchAll(/^(\w+)\t(.+)$/gm)];
    // A pattern also matches the end of a longer name.
    const wanted = rows.filter(([, , name]) => name?.startsWith(pattern.replace(/\*$/, "")));
    return new Map(wanted.map(([, id = "", name = ""]) => [name, id]));
  }

  async fetch(ref: string, into: string): Promise<void> {
    await this.#talk(["fetch", "-q", "--no-tags", "--no-write-fetch-head", "--update-shallow"], [`+${ref}:${into}`]);
  }

  /** Its ref may have made way for a later one of its session, or, once the work was delivered, for the branch. */
  async fetchCheckpoint({ ref, head }: Pick<Checkpoint, "ref" | "head">, branch: string): Promise<void> {
    const session = dirname(ref);
    await this.fetch(`${session}/*`, `${session}/*`);
    for (const holder of [`refs/heads/${branch}`, "HEAD"]) {
      if (!(await this.has(head)) && (await this.tipOf(holder))) await this.fetch(holder, `${session}/delivered`);
    }
    if (await this.has(head)) return;
    const next = "Start a new task from the branch that holds the work now.";
    throw new DeputeError("host_failed", `${this.#url} no longer has this session's commit ${head}. ${next}`);
  }

  async has(commit: string): Promise<boolean> {
    return (await commitAt(commit, this.options)) !== undefined;
  }

  /** What a session had changed by a checkpoint, wherever it ran. */
  async diff(checkpoint: Checkpoint, branch: string, maxBytes: number): Promise<Buffer> {
    await this.create();
    if (!(await this.has(checkpoint.commit))) await this.fetchCheckpoint(checkpoint, branch);
    return patchBetween(checkpoint.base, checkpoint.files, this.options, maxBytes);
  }

  /** Only moves the ref forwards, unless it is at `replacing`, or that is `"anything"`. */
  async push(commit: string, ref: string, replacing?: string): Promise<void> {
    const force = replacing === "anything" ? "--force" : `--force-with-lease=${ref}:${replacing}`;
    await this.#talk([...PUSH, ...(replacing ? [force] : [])], [`${commit}:${ref}`]);
  }

  async deleteRefs(refs: readonly string[]): Promise<void> {
    if (refs.length > 0) await this.#talk([...PUSH, "--delete"], refs);
  }

  /** Git LFS moves its content in a hook and a filter. The first is off, and the second cannot reach the remote. */
  async pushLarge(ids: readonly string[]): Promise<void> {
    for (let at = 0; at < ids.length; at += IDS_A_CALL) {
      await this.#lfs(["push", "--object-id"], ids.slice(at, at + IDS_A_CALL));
    }
  }

  /** Resolves with `false` if these commits or trees have files in Git LFS, and this runner cannot get them. */
  async fetchLarge(contents: readonly string[]): Promise<boolean> {
    const asUser = { ...this.options, env: { ...configPlacesIn(this.#env), ...this.options.env } };
    if (!(await hasAttribute("filter=lfs", contents, asUser))) return true;
    if (!(await askGit(["config", "filter.lfs.clean"], asUser))) return false;
    await this.#lfs(["fetch"], [...new Set(contents)]);
    return true;
  }

  /** An empty .lfsconfig keeps Git LFS from reading one in a commit, where an agent could name any server. */
  async #lfs(command: readonly string[], what: readonly string[]): Promise<void> {
    const cwd = join(this.options.cwd, "info");
    await writeFile(join(cwd, ".lfsconfig"), "");
    await this.#talk(["lfs", ...command], what, { cwd, env: { ...this.options.env, GIT_WORK_TREE: cwd } });
  }

  async #talk(command: readonly string[], what: readonly string[], options = this.options): Promise<string> {
    const given = Object.entries(this.#env).flatMap(([name, value]) =>
      value === undefined || NOT_FOR_GIT.test(name) ? [] : [[name, value]],
    );
    const env = { ...Object.fromEntries(given), ...options.env, GIT_ALLOW_PROTOCOL: PROTOCOLS.join(":") };
    const args = [...command, "--", this.#url, ...what];
    for (let attempt = 1; ; attempt++) {
      const { code, stdout, stderr } = await tryGit(args, { ...options, env, timeoutMs: TRANSFER_MS });
      if (code === 0) return stdout.toString();
      if (attempt === ATTEMPTS || stderr.includes("rejected]")) {
        const next = "Check the address and this runner's git credentials, then resume the task.";
        throw new DeputeError("host_failed", `git ${command[0]} failed for ${this.#url}: ${stderr.trim()}\n${next}`);
      }
      await sleep(250 * attempt ** 2);
    }
  }
}
