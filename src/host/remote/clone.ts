import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DeputeError, hasCode } from "../../core/errors.ts";
import type { Checkpoint } from "../../core/task.ts";
import type { Env } from "../environment.ts";
import { type GitOptions, git, tryGit } from "../git.ts";
import { PROTOCOLS } from "./address.ts";

const ATTEMPTS = 3;
/** Ignored in every clone, so that neither depute nor an agent's `git add -A` takes them along. */
const SECRET_FILES = ".env .env.* !.env.example !.env.sample !.env.template .netrc .git-credentials id_rsa id_ed25519";
/** Of git's own variables, only those that say how to log in are kept. */
const NOT_FOR_GIT = /^(PATH$|LC_ALL$|GIT_(?!SSH|SSL|ASKPASS|PROXY|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)))/;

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
      await git(["init", "-q", "--bare", "--template="], { cwd: draft });
      for (const name of ["info", "logs"]) await mkdir(join(draft, name));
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
    const rows = (await this.#talk(["ls-remote"], ref)).split("\n").map((row) => row.split("\t"));
    return rows.find(([, name]) => name === ref)?.[0];
  }

  async fetch(ref: string, into: string): Promise<void> {
    await this.#talk(["fetch", "-q", "--no-tags", "--no-write-fetch-head"], `+${ref}:${into}`);
  }

  /** What a session had changed by a checkpoint, wherever it ran. */
  async diff({ ref, base, files }: Checkpoint, maxBytes: number): Promise<Buffer> {
    await this.create();
    await this.fetch(ref, ref);
    const options = { ...this.options, config: { "core.quotePath": "false" }, maxBytes };
    return git(["diff-tree", "-r", "-p", "-M", "--no-ext-diff", "--no-textconv", base, files], options);
  }

  /** Only moves the ref forwards, unless it is at `replacing`, or that is `"anything"`. */
  async push(commit: string, ref: string, replacing?: string): Promise<void> {
    const force = replacing === "anything" ? "--force" : `--force-with-lease=${ref}:${replacing}`;
    const flags = ["-q", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", ...(replacing ? [force] : [])];
    await this.#talk(["push", ...flags], `${commit}:${ref}`);
  }

  async #talk(command: readonly string[], refspec: string): Promise<string> {
    const given = Object.entries(this.#env).flatMap(([name, value]) =>
      value === undefined || NOT_FOR_GIT.test(name) ? [] : [[name, value]],
    );
    const env = { ...Object.fromEntries(given), ...this.options.env, GIT_ALLOW_PROTOCOL: PROTOCOLS.join(":") };
    for (let attempt = 1; ; attempt++) {
      const { code, stdout, stderr } = await tryGit([...command, "--", this.#url, refspec], { ...this.options, env });
      if (code === 0) return stdout.toString();
      if (attempt === ATTEMPTS || stderr.includes("rejected]")) {
        const next = "Check the address and this runner's git credentials, then resume the task.";
        throw new DeputeError("host_failed", `git ${command[0]} failed for ${this.#url}: ${stderr.trim()}\n${next}`);
      }
      await sleep(250 * attempt ** 2);
    }
  }
}
