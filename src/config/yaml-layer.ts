import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { DeputeError } from "../core/errors.ts";
import type { Layer } from "./layers.ts";
import type { Path } from "./tidy.ts";

// The parser's own messages may quote the file, and so a key.
const ADVICE: Readonly<Record<string, string>> = {
  DUPLICATE_KEY: "This key is set twice: keep one.",
  TAB_AS_INDENT: "Indent with spaces, not tabs.",
  MISSING_CHAR: "A quote, bracket, colon or space is missing here or just above.",
  MULTIPLE_DOCS: "Remove the --- line that starts a second document.",
};
const GENERAL_ADVICE =
  "Check the indentation and brackets, and quote a value that holds a colon or starts with a sign.";

export function parseYamlLayer(file: string, text: string): Layer {
  const lineCounter = new LineCounter();
  const options = { lineCounter, merge: true, prettyErrors: false, logLevel: "error" } as const;
  const document = parseDocument(text.replace(/\r\n?/g, "\n"), options);
  const place = (offset: number) => `${file}:${lineCounter.linePos(offset).line}`;
  const invalid = (where: string, advice: string) =>
    new DeputeError("invalid_config", `${where}: this is not valid YAML. ${advice}`);

  const [error] = document.errors;
  if (error) throw invalid(place(error.pos[0]), ADVICE[error.code] ?? GENERAL_ADVICE);

  function locate(path: Path): string {
    let node: unknown = document.contents;
    let offset = 0;
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
      node = isSeq(node) ? node.get(step, true) : pair?.value;
      const start = pair?.key ?? node;
      if (isNode(start)) offset = start.range?.[0] ?? offset;
    }
    return place(offset);
  }

  try {
    // The round trip refuses an alias that contains itself.
    return { data: JSON.parse(JSON.stringify(document.toJS())), locate };
  } catch {
    throw invalid(file, "An alias (*name) has no anchor or expands too far. Quote a value that starts with *.");
  }
}
