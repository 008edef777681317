import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { hasCode } from "../../core/errors.ts";
import { isAlive } from "../../host/identity.ts";
import { createFile, replaceFile } from "./files.ts";

export const LEASE_MS = 120_000;

/**
 * A brief's claims are numbered, and the highest stands. A brief changes hands, or ends, only by the creation of the
 * next number, which one process wins. None is removed, so a replaced worker always finds its next number taken.
 */
export interface Claim {
  readonly number: number;
  /** Of the brief as it was claimed. */
  readonly digest: string;
  readonly owner: string;
  /** The host and home whose journal holds the task. */
  readonly journal: string;
  readonly key: string;
  /** 0 once its owner has let go on purpose. */
  readonly renewed: number;
  /** In a row, with no step between them. */
  readonly crashes: number;
  /** How many steps its tree had taken, if the claim goes on with a task of the same journal. */
  readonly steps?: number | undefined;
  readonly taskId?: string | undefined;
  readonly result?: "passed" | "failed";
  readonly confidence?: string | undefined;
  /** Relative to the vault. */
  readonly report?: string;
  /** The report, until it is in its place. Whoever finds it here puts it there. */
  readonly unpublished?: string | undefined;
}

const pathOf = (dir: string, name: string, number: number) => join(dir, "claims", `${name}.${number}.json`);

export const isLive = ({ renewed, owner }: Claim): boolean =>
  renewed > 0 && (isAlive(owner) ?? Date.now() - renewed < LEASE_MS);

export const createClaim = (dir: string, name: string, claim: Claim): Promise<boolean> =>
  createFile(pathOf(dir, name, claim.number), JSON.stringify(claim));

export const updateClaim = (dir: string, name: string, claim: Claim): Promise<void> =>
  replaceFile(pathOf(dir, name, claim.number), JSON.stringify(claim));

/** The number of each brief's standing claim. */
export function claimNumbers(dir: string): Map<string, number> {
  const numbers = new Map<string, number>();
  try {
    for (const file of readdirSync(join(dir, "claims"))) {
      const [, name, number] = /^(.+)\.(\d+)\.json$/s.exec(file.normalize()) ?? [];
      if (name) numbers.set(name, Math.max(Number(number), numbers.get(name) ?? 0));
    }
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
  }
  return numbers;
}

/** A damaged claim reads as one that was let go. */
export function readClaim(dir: string, name: string, number: number): Claim {
  const blank = { digest: "", owner: "", journal: "", key: "", renewed: 0, crashes: 0, number };
  const text = readFileSync(pathOf(dir, name, number), "utf8");
  try {
    return { ...blank, ...JSON.parse(text), number };
  } catch {
    return blank;
  }
}
