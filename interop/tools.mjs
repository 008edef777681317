import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { binFolders } from "./install.mjs";

/** The path of a program that neither npm nor PyPI has: the machine's own, or else conda-forge's. */
export function toolOf(name) {
  const prefix = join(binFolders[0], "../../conda", name);
  const paths = [...process.env.PATH.split(delimiter), join(prefix, "bin")].map((bin) => join(bin, name));
  try {
    if (!paths.some(existsSync)) execFileSync("micromamba", ["create", "-qy", "-p", prefix, "-c", "conda-forge", name]);
  } catch (cause) {
    throw new Error(`Could not install ${name}. Put it, or micromamba, on the PATH.`, { cause });
  }
  return paths.find(existsSync);
}
