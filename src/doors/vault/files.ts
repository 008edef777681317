import { link, mkdir, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode } from "../../core/errors.ts";
import { writeWhole } from "../../host/files.ts";

/** Only depute and the user write in these. */
export const FOLDERS = ["tasks", "reports", "claims"] as const;

export async function initVault(dir: string): Promise<void> {
  await Promise.all(FOLDERS.map((name) => mkdir(join(dir, name), { recursive: true })));
}

async function place(path: string, text: string, move: typeof link): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writeWhole(path, text, move);
}

export const replaceFile = (path: string, text: string): Promise<void> => place(path, text, rename);

/** The file appears whole, or `false` if the name is taken. A link is atomic on a network share too. */
export const createFile = (path: string, text: string): Promise<boolean> =>
  place(path, text, link).then(
    () => true,
    (error) => (hasCode(error, "EEXIST") ? false : Promise.reject(error)),
  );

/** `a.md`, `a-2.md`, `a-3.md`, … */
export const numbered = (path: string, n: number): string => (n < 2 ? path : path.replace(/(\.\w+)?$/, `-${n}$1`));
