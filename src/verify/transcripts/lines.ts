import { DeputeError, messageOf } from "../../core/errors.ts";
import { parseJson } from "../../core/json.ts";
import type { Transcript } from "../../core/transcript.ts";
import { atif } from "./atif.ts";
import { claudeCode } from "./claude-code.ts";
import { codexExec } from "./codex-exec.ts";
import { codexRollout } from "./codex-rollout.ts";
import type { Reader } from "./draft.ts";
import { hermes } from "./hermes.ts";
import { openaiChat } from "./openai-chat.ts";
import { isRow } from "./values.ts";

/** The first that recognises a row reads the whole transcript. */
const FORMATS = [atif, claudeCode, codexRollout, codexExec, hermes, openaiChat];
const KNOWN = "a Hermes export, Claude Code session or stream-json, Codex rollout or exec --json, OpenAI chat or ATIF";
const OPENS_JSON = /^(\{|\[\s*(\{|$))/;

export interface LineReader {
  /** Takes one line, without its newline. No content makes it throw. */
  push(line: string): void;
  /** Whether a format has been recognised yet. */
  readonly recognised: boolean;
  /** The transcript so far. Throws if the lines are in no known format. */
  transcript(): Transcript;
}

export function createLineReader(subject = "The transcript"): LineReader {
  let reader: Reader | undefined;
  let count = 0;
  let rows = 0;
  let firstLine: number | undefined;
  let damagedLine: number | undefined;
  let strayLine: number | undefined;
  /** The lines of a JSON value that is spread over many. */
  let document: string[] | undefined;
  let documentLine = 0;

  function take(value: unknown) {
    for (const row of Array.isArray(value) ? value : [value]) {
      if (!isRow(row)) continue;
      reader ??= FORMATS.find((format) => format.recognises(row))?.open();
      reader?.push(row, rows++);
    }
  }

  function takeDocument(lines: readonly string[]) {
    const text = lines.join("\n").trimEnd();
    let value: unknown;
    try {
      value = JSON.parse(text);
    } catch (cause) {
      const position = Number(/position (\d+)/.exec(messageOf(cause))?.[1] ?? text.length);
      const line = documentLine + text.slice(0, position).split("\n").length - 1;
      const problem = `is cut off or is not valid JSON, at or before line ${line}. Export it again.`;
      throw new DeputeError("invalid_input", `${subject} ${problem}`, { cause });
    }
    document = undefined;
    take(value);
  }

  return {
    get recognised() {
      return reader !== undefined;
    },
    push(raw) {
      count++;
      const line = raw.trim();
      if (document) return void document.push(line);
      if (!line) return;
      firstLine ??= count;
      const opensJson = OPENS_JSON.test(line);
      const value = opensJson ? parseJson(line) : undefined;
      if (value !== undefined) take(value);
      else if (opensJson && !reader) [document, documentLine] = [[line], count];
      else if (opensJson || line.endsWith("}")) damagedLine ??= count;
      else strayLine ??= count;
    },
    transcript() {
      if (document) takeDocument(document);
      if (!reader) {
        const problem = firstLine ? `is in no known format, from line ${firstLine} on` : "is empty";
        throw new DeputeError("invalid_input", `${subject} ${problem}. Give ${KNOWN}.`);
      }
      const transcript = reader.transcript();
      const caveats = [...transcript.caveats];
      if (strayLine) caveats.push(`Text that is not JSON was skipped, first at line ${strayLine}.`);
      if (!damagedLine) return { ...transcript, caveats };
      caveats.unshift(`The transcript is cut off or damaged at line ${damagedLine}, so calls may be missing.`);
      return { ...transcript, caveats, tier: transcript.tier === "T0" ? "T0" : "T1", hadEffects: true };
    },
  };
}
