import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { DeputeError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Remote } from "../../core/task.ts";
import { requireBranchName } from "../trees/git.ts";
import { BRANCH_PREFIX } from "../trees/record.ts";

export const PROTOCOLS = ["https", "http", "ssh", "git", "file"];

const SCP_LIKE = /^(\w[\w.-]*@)?\w[\w.-]*:(?![:-]|\/\/)[^@]+$/;

/** No refusal repeats the address, which may hold a password. */
const refusal = (why: string) => new DeputeError("invalid_input", `The remote ${why}`);

/** An address that holds no credential, and that git can take for neither an option nor a program to run. */
export function remoteUrl(given: string, cwd: string): string {
  const text = given.trim();
  const malformed = refusal("is not a git URL. Give https://host/path, ssh://host/path, user@host:path or a folder.");
  if (/^$|^-|\p{Cc}/u.test(text)) throw malformed;
  if (/^[./]|^[^:]*$/.test(text)) return pathToFileURL(resolve(cwd, text)).href;
  if (SCP_LIKE.test(text)) return text;
  if (!PROTOCOLS.some((name) => text.startsWith(`${name}://`)) || !URL.canParse(text)) throw malformed;
  const { protocol, username, password, hostname, search, hash } = new URL(text);
  // Over HTTP, a token is often given as the user's name.
  if (password || search || hash || (username && protocol !== "ssh:")) {
    throw refusal("holds a login, which would be journaled. Give each runner a git credential helper or an SSH key.");
  }
  if ([username, hostname].some((part) => /^(-|%2d)/i.test(part))) throw malformed;
  return text;
}

export const newBranch = (): string => BRANCH_PREFIX + newId().slice(0, 12);

/** Asks nothing of the remote: only runners need leave to reach it. */
export async function planRemote(url: string, branch: string | undefined, cwd: string): Promise<Remote> {
  const remote = { url: remoteUrl(url, cwd), branch: branch ?? newBranch() };
  if (branch !== undefined) await requireBranchName(branch, cwd);
  return remote;
}
