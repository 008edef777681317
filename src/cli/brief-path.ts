import { existsSync, statSync } from "node:fs";

const BRIEF_PATH = /^(\S+|(\.{0,2}|~)\/.*)\.(md|markdown|txt)$/i;

/**
 * `plan.md` and `./my plan.md` are paths even when they are missing, so that a mistyped one does not become a goal.
 * `Update README.md` is a goal.
 */
export const isBriefPath = (argument: string) =>
  BRIEF_PATH.test(argument) || (existsSync(argument) && !statSync(argument).isDirectory());
