import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { writeWholeSync } from "../files.ts";
import { isAlive, processIdentity } from "../identity.ts";
import { resolveLinks } from "../paths.ts";
import { fnv1a } from "../workspace.ts";

/** A session's first tree on a machine has its name, and any later ones are `2-NAME`, `3-NAME` and so on. */
const NUMBER = /^(\d+)-/;

const real = (home: string) => resolveLinks(resolve(home));
const numberIn = (name: string) => Number(NUMBER.exec(name)?.[1] ?? 1);
const holdersOf = (home: string, sessionId: string) => join(home, "records", sessionId, "holders");

/** The bare repository that all tasks on one remote share. */
export const cloneFolder = (home: string, url: string): string => join(real(home), "remotes", `${fnv1a(url)}.git`);

export const sessionOf = (treePath: string): string => basename(treePath).replace(NUMBER, "");

/**
 * Where a session works on this machine. A runner that lost the task but still lives may wake at any step, so it is
 * left its tree, and its successor gets the next.
 */
export function treePath(givenHome: string, sessionId: string, isTakeover: boolean): string {
  const home = real(givenHome);
  const folder = holdersOf(home, sessionId);
  const marks = existsSync(folder) ? readdirSync(folder).filter((name) => NUMBER.test(name)) : [];
  const newest = Math.max(1, ...marks.map(numberIn));
  const mayWake = (mark: string) => {
    const holder = readFileSync(join(folder, mark), "utf8");
    return holder !== processIdentity() && isAlive(holder) !== false;
  };
  const number = isTakeover && marks.some((mark) => numberIn(mark) === newest && mayWake(mark)) ? newest + 1 : newest;
  return join(home, "worktrees", number > 1 ? `${number}-${sessionId}` : sessionId);
}

/** The mark comes before the proof: either a successor sees the mark, or this runner learns that it has one. */
export async function holdTree(path: string, proveLease: () => Promise<void>): Promise<void> {
  const folder = holdersOf(dirname(dirname(path)), sessionOf(path));
  const own = `${numberIn(basename(path))}-${fnv1a(processIdentity())}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeWholeSync(join(folder, own), processIdentity());
  const earlier = readdirSync(folder).filter((mark) => mark !== own);
  await proveLease();
  for (const mark of earlier) rmSync(join(folder, mark), { force: true });
}
