import { readFileSync } from "node:fs";
import { join } from "node:path";
import { quote } from "../../core/shell.ts";
import { packagePath } from "../../host/package-root.ts";
import { JAVASCRIPT_FILES } from "./javascript.ts";
import { CALLS_FD, REPLIES_FD, type Script } from "./protocol.ts";

const NO_PYTHON = 'python3 is not on the PATH. Use language "javascript", or the terminal.';

/**
 * The bash that unpacks a script and its tools into `folder`, and runs it. Unpacking inside the sandbox works wherever
 * depute is installed, and can follow no link out of it. The command's stdin carries the replies; the script gets none.
 */
export function programFor({ code, language }: Script, folder: string, callsFile: string): string {
  const at = (name: string) => quote(join(folder, name));
  const { files, start } =
    language === "python"
      ? {
          files: { ...pythonFiles(), "script.py": code },
          start: [
            `command -v python3 >/dev/null || { echo ${quote(NO_PYTHON)} >&2; exit 127; }`,
            `exec python3 -B -u -X utf8 ${at("run_script.py")} ${CALLS_FD} ${REPLIES_FD} ${at("script.py")}`,
          ],
        }
      : {
          files: { ...JAVASCRIPT_FILES, "script.mjs": code },
          start: [`node=${quote(process.execPath)}; [ -x "$node" ] || node=node`, `exec "$node" ${at("main.mjs")}`],
        };
  return [
    "set -e",
    `command -p mkdir -p ${quote(folder)}`,
    ...Object.entries(files).map(([name, text]) => `printf %s ${quote(text)} >${at(name)}`),
    `exec ${CALLS_FD}>>${quote(callsFile)} ${REPLIES_FD}<&0 </dev/null`,
    ...start,
  ].join("\n");
}

function pythonFiles(): Record<string, string> {
  const root = packagePath();
  const names = ["hermes_tools.py", "run_script.py"];
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(root, "python", name), "utf8")]));
}
