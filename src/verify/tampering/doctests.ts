/** Tests that stand in documentation: Python's `>>>` examples and the code blocks of Rust's doc comments. */

const PYTHON_STRING = /[rRuU]?("""|''')(?:\\[\s\S]|[^\\])*?\1/g;
const PYTHON_EXAMPLE = /^[ \t]*>>> .*(?:\n(?![ \t]*(?:>>> |```|\r?$)).*)*/gm;
const RUST_EXAMPLE = /^[ \t]*\/\/[/!] *```.*\n(?:[ \t]*\/\/[/!](?! *```).*\n)*[ \t]*\/\/[/!] *```/gm;

export const MAY_HOLD_DOCTESTS = /\.(?:py|rs|md|rst|txt|doctest)$/;

const bare = (example: string) => example.replace(/(?:"""|''')[\s\S]*/, "").replace(/\s/g, "");

/** An example that moved, or whose prose changed, is not lost. */
export function lostDoctests(path: string, before: string, after: string): string[] {
  if (!MAY_HOLD_DOCTESTS.test(path)) return [];
  const examplesIn = (text: string): string[] => text.match(path.endsWith(".rs") ? RUST_EXAMPLE : PYTHON_EXAMPLE) ?? [];
  const kept = new Set(examplesIn(after).map(bare));
  return examplesIn(before).filter((example) => !kept.has(bare(example)));
}

/** Adds code to the end of a Python module, but ahead of the block that may run its tests. */
export function appendPython(module: string, code: string): string {
  const main = module.search(/^if __name__ *==/m);
  return main < 0 ? `${module}\n${code}\n` : `${module.slice(0, main)}${code}\n${module.slice(main)}`;
}

/** The worker's file with the lost examples back, attached to nothing that the worker may have renamed. */
export function restoreDoctests(path: string, before: string, after: string): string {
  const lost = lostDoctests(path, before, after);
  if (lost.length === 0) return after;
  if (path.endsWith(".rs")) {
    const items = lost.map((block, i) => `${block.replace(/^[ \t]*\/\/!/gm, "///")}\npub struct OriginalDoctest${i};`);
    return [after, ...items.map((item) => `#[cfg(doctest)]\n${item}`)].join("\n");
  }
  if (!path.endsWith(".py")) return before;
  const docstrings = (before.match(PYTHON_STRING) ?? []).filter((text) => lostDoctests(path, text, after).length > 0);
  const entries = docstrings.map((text, i) => `"original_${i}": ${text}`);
  return appendPython(after, `__test__ = {**globals().get("__test__", {}), ${entries.join(", ")}}`);
}
