import type { Policy } from "../../core/workspace.ts";
import { rulesOf } from "../policy.ts";
import { type Launcher, succeeds } from "./launcher.ts";

const PROGRAM = "/usr/bin/sandbox-exec";

export async function seatbelt(): Promise<Launcher | undefined> {
  if (!(await succeeds(PROGRAM, ["-p", "(version 1)(allow default)", "/usr/bin/true"]))) return undefined;
  return { name: "seatbelt", keepsReadOnly: true, prefix: ({ policy }) => [PROGRAM, ...seatbeltArguments(policy)] };
}

/** The last rule that matches wins. Paths go in as parameters, so that none is read as part of the profile. */
function seatbeltArguments(policy: Policy): string[] {
  const rules = rulesOf(policy);
  const profile = [
    "(version 1)(allow default)(deny file-write*)(deny appleevent-send)(deny lsopen)",
    '(allow file-write* (regex #"^/dev/(null|zero|tty.*|ptmx|fd/.*|dtracehelper)$"))',
    ...rules.map(({ access }, index) => {
      const path = `(subpath (param "P${index}"))`;
      // Metadata stays readable, or no path through a hidden folder to a hole in it would resolve.
      if (access === "none") return `(deny file-read-data file-write* ${path})(deny network-outbound ${path})`;
      return `(allow file-read-data ${path})(${access === "write" ? "allow" : "deny"} file-write* ${path})`;
    }),
    policy.network ? "" : "(deny network*)",
  ];
  return [...rules.flatMap(({ path }, index) => ["-D", `P${index}=${path}`]), "-p", profile.join("\n")];
}
