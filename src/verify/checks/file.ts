import { lstat, readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { hasCode, messageOf } from "../../core/errors.ts";
import type { Workspace } from "../../core/workspace.ts";
import { resolveLinks } from "../../host/paths.ts";
import { accessTo } from "../../host/policy.ts";
import { type FileCheck, type Finding, fail, forJudge, pass, unsure } from "../check.ts";
import { hasPlaceholder } from "../grammar/subjects.ts";
import { entriesIn } from "./folders.ts";

const LARGEST_FILE = 128 * 2 ** 20;

export const isHidden = ({ policy }: Workspace, path: string) => accessTo(policy, resolveLinks(path)) === "none";

const ifThere = <T>(reading: Promise<T>) =>
  reading.catch((error) => (hasCode(error, "ENOENT", "ENOTDIR") ? undefined : Promise.reject(error)));

/** The text of an ordinary file that the policy lets the agent read. A pipe would never end. */
export async function readText(workspace: Workspace, path: string): Promise<string | undefined> {
  const file = resolve(workspace.cwd, path);
  const stats = isHidden(workspace, file) ? undefined : await stat(file).catch(() => undefined);
  if (!stats?.isFile() || stats.size > LARGEST_FILE) return undefined;
  return readFile(file).then(
    (bytes) => new TextDecoder().decode(bytes),
    () => undefined,
  );
}

/** People write `add.ts` or `math/add.ts` for src/math/add.ts. */
async function findByName(workspace: Workspace, name: string): Promise<string | undefined> {
  for await (const [path] of entriesIn(workspace.cwd))
    if (path.endsWith(`/${name}`) && !isHidden(workspace, resolve(workspace.cwd, path))) return path;
  return undefined;
}

type ExistedBefore = (path: string) => Promise<boolean>;

async function judgeMissing(check: FileCheck, workspace: Workspace, existedBefore: ExistedBefore): Promise<Finding> {
  const { path, text, negated, doubtful } = check;
  const namesake = /^\.{0,2}\//.test(path) ? undefined : await findByName(workspace, path.replace(/\/$/, ""));
  if ((doubtful || namesake) && !(await existedBefore(path)))
    return forJudge(
      namesake
        ? `${path} does not exist, but ${namesake} does. Write the whole path in the bullet`
        : `no file is called ${path}, but the bullet may mean something else. For a file, write ./${path}`,
      "Decide what the bullet names, and whether it holds of that.",
    );
  if (!negated) return fail(`${path} does not exist`);
  return text === undefined
    ? pass(`${path} does not exist`)
    : forJudge(`${path} does not exist, so it could not be read`, "Decide if the file was meant to go.");
}

async function judgeContent({ path, negated }: FileCheck, text: string, workspace: Workspace): Promise<Finding> {
  const content = await readText(workspace, path);
  if (content === undefined)
    return forJudge(
      `${path} is not a readable file of at most ${LARGEST_FILE / 2 ** 20} MB`,
      "If it is a folder, search it.",
    );
  const found = content.normalize().includes(text.normalize());
  const summary = `${path} ${found ? "contains" : "does not contain"} \`${text}\``;
  if (!found && content.includes("\0"))
    return forJudge(`${path} is not UTF-8 text`, "Decode it and look for the text.");
  if (!found && hasPlaceholder(text) && !/^<\w+>$/.test(text))
    return forJudge(`${summary}, which may be a pattern`, "Look for text of that form.");
  return found === negated ? fail(summary) : pass(summary);
}

export async function checkFile(
  check: FileCheck,
  workspace: Workspace,
  existedBefore: ExistedBefore,
): Promise<Finding> {
  const { path, text, negated } = check;
  const file = resolve(workspace.cwd, path);
  if (isHidden(workspace, file)) return unsure(`the sandbox hides ${path}, so it was not looked at`);
  try {
    // A link that leads nowhere neither delivers a file nor removes one.
    const stats = await ifThere(negated && text === undefined ? lstat(file) : stat(file));
    if (!stats) return await judgeMissing(check, workspace, existedBefore);
    if (text !== undefined) return await judgeContent(check, text, workspace);
    if (negated) return fail(`${path} exists`);
    const type =
      check.type ?? (path.endsWith("/") ? "folder" : /\w\.[a-z]+$/.test(path) && !check.doubtful ? "file" : undefined);
    if (type && stats.isDirectory() !== (type === "folder")) return fail(`${path} is not a ${type}`);
    return pass(`${path} exists`);
  } catch (error) {
    return unsure(`${path} could not be looked at: ${messageOf(error)}`);
  }
}
