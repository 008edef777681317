import { load, YAMLException } from "js-yaml";
import { DeputeError } from "../core/errors.ts";
import type { Layer } from "./layers.ts";
import type { Path } from "./tidy.ts";

interface Node {
  readonly line: number;
  readonly children: Node[];
  value?: unknown;
}

/** The parser's own messages may quote the file, and so a key. */
function adviceFor(reason: string): string {
  if (reason.startsWith("duplicated")) return "This key is set twice: keep one.";
  if (reason.startsWith("tab")) return "Indent with spaces, not tabs.";
  if (reason.startsWith("expected a single document")) return "Remove the --- line that starts a second document.";
  return "Look here and just above for bad indentation, a no-break space, an open quote or a value that needs quotes.";
}

/** Parses again, this time keeping positions, which only an error needs. */
function lineOf(text: string, path: Path): number {
  const stack: Node[] = [{ line: 0, children: [] }];
  load(text, {
    listener(event, { line, result }) {
      if (event === "open") return void stack.push({ line, children: [] });
      const node = stack.pop();
      // A flow collection or scalar is reported twice, once inside itself.
      const twin = node?.children.find(({ value }) => value === result && node.children.length === 1);
      if (node) stack.at(-1)?.children.push(twin ?? { ...node, value: result });
    },
  });
  let node = stack[0]?.children[0];
  let line = 0;
  for (const step of path) {
    const children = node?.children ?? [];
    const isList = typeof step === "number";
    const index = isList ? step : children.findIndex(({ value }, at) => at % 2 === 0 && String(value) === step);
    const found = children[index];
    if (!found) break;
    line = found.line;
    node = isList ? found : children[index + 1];
  }
  return line + 1;
}

export function parseYamlLayer(file: string, text: string): Layer {
  try {
    // The round trip refuses an alias that contains itself, and turns dates back into text.
    const data: unknown = JSON.parse(JSON.stringify(load(text) ?? null));
    return { data, locate: (path) => `${file}:${lineOf(text, path)}` };
  } catch (error) {
    const known = error instanceof YAMLException ? error : undefined;
    const place = known?.mark ? `${file}:${known.mark.line + 1}` : file;
    throw new DeputeError("invalid_config", `${place}: this is not valid YAML. ${adviceFor(known?.reason ?? "")}`);
  }
}
