import { execFile, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { writeWholeSync } from "../host/files.ts";

function browserCommand({ BROWSER, DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION }: NodeJS.ProcessEnv): string | undefined {
  if (BROWSER) return BROWSER;
  if (process.platform === "darwin") return SSH_CONNECTION ? undefined : "open";
  return DISPLAY || WAYLAND_DISPLAY ? "xdg-open" : undefined;
}

const desktopBrowser = (): Promise<string> =>
  promisify(execFile)("xdg-mime", ["query", "default", "text/html"], { timeout: 3000 }).then(
    ({ stdout }) => stdout,
    () => "",
  );

/** A snap can read neither dot-folders nor /tmp. Its own folder is hidden from tasks, as depute's home is. */
async function snapFolderOf(command: string): Promise<string | undefined> {
  const [name] = /brave|chromium|firefox/.exec(command === "xdg-open" ? await desktopBrowser() : command) ?? [];
  const folder = name && join(homedir(), "snap", name, "common");
  return folder && existsSync(folder) ? folder : undefined;
}

/** Opens a link that holds a secret. Any process can read a command line, so the browser gets a private page that leads there. */
export async function openPrivately(link: string, home: string): Promise<boolean> {
  const command = browserCommand(process.env);
  if (!command) return false;
  const page = join((await snapFolderOf(command)) ?? home, "depute-sign-in.html");
  writeWholeSync(page, `<!doctype html>\n<meta http-equiv="refresh" content="0; url=${link}">\n`, { mode: 0o600 });

  const child = spawn(command, [pathToFileURL(page).href], { detached: true, stdio: "ignore" });
  child.unref();
  // An opener exits at once, and a browser stays, so one that has not failed within a second has worked.
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, 1000, true);
    const end = (isOpen: boolean) => {
      clearTimeout(timer);
      resolve(isOpen);
    };
    child.on("error", () => end(false)).on("exit", (code) => end(code === 0));
  });
}
