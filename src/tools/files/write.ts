import { isUtf8 } from "node:buffer";
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { invalidInput } from "../../core/errors.ts";
import type { ToolContext } from "../../core/tool.ts";
import { shown } from "./access.ts";
import { commitOnce } from "./commit.ts";
import { assertUnmasked, BOM, bytesOf, LARGEST_EDIT, type Target, targetOf, toCrlf, usesCrlf } from "./edits.ts";
import { changedMeanwhile } from "./versions.ts";

export const write = (path: string, content: string, context: ToolContext) =>
  commitOnce(context, async () => {
    assertUnmasked(content);
    const target = targetOf(context, path);
    if (target.unread) throw changedMeanwhile(context.workspace, target.path);
    const text = inStyleOf(target, content);
    const result = {
      bytes_written: Buffer.byteLength(text),
      dirs_created: !existsSync(dirname(target.path)),
      resolved_path: target.path,
      files_modified: [shown(context.workspace, target.path)],
    };
    return { edits: [{ ...target, text }], result };
  });

/** Models write LF and no BOM, whatever the file had. */
function inStyleOf(target: Target, content: string): string {
  if (!target.stats || target.stats.size > LARGEST_EDIT) return content;
  const bytes = bytesOf(target);
  if (!isUtf8(bytes) && content.includes("\uFFFD")) {
    throw invalidInput(
      `${target.path} is not UTF-8, and writing \uFFFD would lose what it stands for. Use the terminal.`,
    );
  }
  const old = bytes.toString();
  const text = usesCrlf(old) && !content.includes("\r\n") ? toCrlf(content) : content;
  return old.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text;
}
