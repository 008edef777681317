import { clearScreenDown, createInterface, cursorTo, emitKeypressEvents, type Key, moveCursor } from "node:readline";
import { PassThrough } from "node:stream";
import { plain } from "../../core/text.ts";
import { count } from "../format.ts";
import { divertNotes, paint } from "../output.ts";
import { FRAME_MS } from "../progress/frame.ts";
import type { Screen, ScreenEvents } from "./screen.ts";

const BRACKETED_PASTE = { on: "\x1b[?2004h", off: "\x1b[?2004l" };
const PASTE_LABEL = /\[paste \d+: \d+ \w+\]/g;
const LONGEST_INLINE_PASTE = 500;

/** A line editor with the activity above it. The activity is part of readline's prompt, so readline redraws both. */
export function openTerminal({ activity, interrupt }: ScreenEvents): Screen {
  const { stdin, stdout } = process;
  const history: string[] = [];
  // Keys reach the editor through `onKey`, which keeps a paste's line breaks from sending it.
  const editor = createInterface({
    input: new PassThrough(),
    output: stdout,
    terminal: true,
    history,
    historySize: 1000,
  });
  const messages = new PassThrough({ objectMode: true });
  const pastes = new Map<string, string>();
  let pasting: string | undefined;
  let continued = "";
  let editing = true;

  const barePrompt = () => paint("cyan", continued ? "… " : "› ", stdout);

  function fullPrompt(): string {
    const columns = stdout.columns || 80;
    const above = activity({ columns, rows: (stdout.rows || 24) - 3 - Math.floor(editor.line.length / columns) });
    return above ? `${above}\n${barePrompt()}` : barePrompt();
  }

  function draw(prompt = fullPrompt()): void {
    stdout.cork();
    editor.setPrompt(prompt);
    editor.prompt(true);
    stdout.uncork();
  }

  /** Returns how many rows the cursor went up. */
  function erase(): number {
    const { rows } = editor.getCursorPos();
    moveCursor(stdout, 0, -rows);
    cursorTo(stdout, 0);
    clearScreenDown(stdout);
    return rows;
  }

  function write(text: string): void {
    if (!editing) return void stdout.write(`${text}\n`);
    stdout.cork();
    // The editor climbs as many rows as it last drew before it draws again.
    const rows = erase();
    stdout.write(`${text}\n${"\n".repeat(rows)}`);
    draw();
    stdout.uncork();
  }

  function paste(raw: string): void {
    const text = plain(raw.replace(/\r\n?/g, "\n"));
    const fits = !/[\n\t]/.test(text) && text.length <= LONGEST_INLINE_PASTE;
    const label = `[paste ${pastes.size + 1}: ${count(text.trimEnd().split("\n").length, "line")}]`;
    if (!fits) pastes.set(label, text);
    editor.write(fits ? text : label);
  }

  function onKey(text: string | undefined, key: Key): void {
    if (key.name === "paste-start") pasting = "";
    else if (key.name === "paste-end") {
      paste(pasting ?? "");
      pasting = undefined;
    } else if (pasting !== undefined) pasting += key.sequence;
    else if (key.ctrl && key.name === "d" && !editor.line) stopEditing();
    else if (key.name === "return" || key.name === "enter") {
      draw(barePrompt());
      editor.write(null, { name: "return" });
    } else editor.write(text ?? "", key);
  }

  function grabKeys(grab: boolean): void {
    stdin.setRawMode(grab);
    stdout.write(grab ? BRACKETED_PASTE.on : BRACKETED_PASTE.off);
  }

  function stopEditing(): void {
    if (!editing) return;
    editing = false;
    clearInterval(timer);
    erase();
    editor.close();
    grabKeys(false);
    stdin.off("keypress", onKey).pause();
    divertNotes(undefined);
    messages.end();
  }

  editor.on("line", (line) => {
    const text = continued + line.replace(PASTE_LABEL, (label) => pastes.get(label) ?? label);
    continued = line.endsWith("\\") ? `${text.slice(0, -1)}\n` : "";
    if (!continued) messages.write(text);
    draw();
  });
  editor.on("SIGINT", () => {
    if (!editor.line && !continued) return interrupt();
    continued = "";
    editor.write(null, { name: "end" });
    editor.write(null, { ctrl: true, name: "u" });
  });
  editor.on("SIGTSTP", () => {
    grabKeys(false);
    process.kill(process.pid, "SIGTSTP");
    grabKeys(true);
    draw();
  });
  // A terminal that has gone away cannot leave raw mode. SIGHUP ends the chat.
  stdin.on("error", () => {});

  const timer = setInterval(() => {
    const prompt = fullPrompt();
    if (prompt !== editor.getPrompt()) draw(prompt);
  }, FRAME_MS / 2).unref();
  emitKeypressEvents(stdin);
  stdin.on("keypress", onKey);
  grabKeys(true);
  divertNotes(write);
  draw(barePrompt());

  return {
    live: true,
    messages,
    say: (text) => write(`\n${text}\n`),
    remember(message) {
      if (!message.includes("\n")) history.unshift(plain(message));
    },
    close: stopEditing,
  };
}
