import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { findProgram } from "./launcher.ts";

const anyOf = (words: string) => words.split(/\s+/).join("|");

/** The settings that make git run a program, or send it to another folder, host or account: by section, and by ending. */
const POWERFUL = new RegExp(
  `^(${anyOf(`alias browser bundle credential difftool extensions filter gpg guitool help hook http imap include includeif
    instaweb interactive lfs maintenance man mergetool pager promisor protocol receive remotes safe sendemail tar
    uploadarchive uploadpack url web`)})\\.|` +
    `(${anyOf(`askpass bare cmd command dir directory driver editor external file fsmonitor helper hook mergeoptions mirror
    octopus pager path program proxy pushdefault pushremote receivepack repositoryformatversion template textconv tool
    twohead uploadpack uri url vcs worktree \\.fetch \\.push \\.remote \\.update`)})$`,
);

const PLAIN_URL = /^(https:\/\/|ssh:\/\/|\w+@)\w[\w.@-]*[:/][\w.~/-]+$/;

/** The values of each key, in order. */
type Settings = Map<string, string[]>;

/** What `git remote add`, `git push -u` and `git switch` write is let be: it sends nothing that exists elsewhere. */
function isRoutine(key: string, values: readonly string[], before: Settings): boolean {
  if (/^branch\..+\.remote$/.test(key)) return values.every((name) => name === "." || before.has(`remote.${name}.url`));
  if (/^remote\..+\.fetch$/.test(key)) return values.every((refspec) => /^[^:]+:refs\/remotes\//.test(refspec));
  if (!/^remote\..+\.url$/.test(key)) return false;
  return values.length === 0 || (!before.has(key) && values.every((url) => PLAIN_URL.test(url)));
}

const gitConfig = (args: readonly string[], input?: Buffer): string =>
  execFileSync(findProgram("git") ?? "git", ["config", ...args], {
    cwd: "/",
    env: {},
    input,
    stdio: "pipe",
  }).toString();

function settingsIn(config: Buffer): Settings {
  const settings: Settings = new Map();
  for (const entry of gitConfig(["--file=-", "--null", "--list"], config).split("\0").slice(0, -1)) {
    const [key = "", ...lines] = entry.split("\n");
    const values = settings.get(key) ?? [];
    values.push(lines.length > 0 ? lines.join("\n") : "true");
    settings.set(key, values);
  }
  return settings;
}

function changedKeys(before: Settings, after: Settings): string[] {
  const keys = new Set([...before.keys(), ...after.keys()]);
  return [...keys].filter((key) => JSON.stringify(before.get(key)) !== JSON.stringify(after.get(key)));
}

/** Each key costs a run of git, and no person changes more at once. */
const MOST_KEYS = 50;

/**
 * The config `found`, with its powerful settings as they were in `original`, and the keys of those that differed.
 * `undefined` if nothing else is worth keeping, or git cannot read it. `draft` is a path to work in.
 */
export function withPowersRestored(original: Buffer, found: Buffer, draft: string) {
  try {
    const [before, after] = [settingsIn(original), settingsIn(found)];
    const changed = changedKeys(before, after);
    const isPowerful = (key: string) => POWERFUL.test(key) && !isRoutine(key, after.get(key) ?? [], before);
    const keys = changed.filter(isPowerful);
    if (keys.length === 0) return { config: found, keys };
    if (keys.length === changed.length || keys.length > MOST_KEYS) return undefined;
    writeFileSync(draft, found);
    for (const key of keys) {
      if (after.has(key)) gitConfig([`--file=${draft}`, "--unset-all", "--", key]);
      for (const value of before.get(key) ?? []) gitConfig([`--file=${draft}`, "--add", "--", key, value]);
    }
    const config = readFileSync(draft);
    return changedKeys(before, settingsIn(config)).some(isPowerful) ? undefined : { config, keys };
  } catch {
    return undefined;
  } finally {
    rmSync(draft, { force: true });
  }
}
