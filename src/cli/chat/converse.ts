import type { Depute, TaskHandle } from "../../library/api.ts";
import type { Context } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { note, paint } from "../output.ts";
import { trapSignals } from "../signals.ts";
import { drawActivity } from "./activity.ts";
import { Chat, type ChatOptions, noteError } from "./chat.ts";
import { openPipes } from "./pipes.ts";
import { Questions } from "./questions.ts";
import { pickUp } from "./recap.ts";
import { slashIn } from "./slash.ts";
import { openTerminal } from "./terminal.ts";

const SECOND_PRESS_MS = 2000;

/** Holds a conversation until its input ends or the user leaves. Resolves with the exit code. */
export async function converse(
  options: ChatOptions,
  findEarlier: (depute: Depute) => Promise<TaskHandle | undefined>,
  context: Context,
): Promise<number> {
  const questions = new Questions();
  const depute = await context.open({ onClarify: questions.ask });
  const earlier = await findEarlier(depute);
  const interrupted = trapSignals();
  const chat: Chat = new Chat(depute, options, (text) => screen.say(text), context);
  questions.onAsked = chat.changed;
  let pressedAt = 0;
  let left = false;

  function interrupt(): void {
    if (Date.now() - pressedAt < SECOND_PRESS_MS) screen.close();
    else if (chat.turn) chat.stop().catch(noteError);
    else {
      pressedAt = Date.now();
      note(paint("dim", "Press Ctrl-C again, or Ctrl-D, to leave."));
    }
  }

  const onTerminal = process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== "dumb";
  if (onTerminal) note(paint("dim", "depute chat · /help lists the commands · Ctrl-D leaves"));
  const screen = onTerminal ? openTerminal({ activity: (size) => drawActivity(chat, size), interrupt }) : openPipes();

  async function take(line: string): Promise<"leave" | undefined> {
    const slash = slashIn(line);
    if (!screen.live && !slash?.urgent) await chat.until(() => !chat.turn || chat.turn.idle || questions.open);
    if (left) return "leave";
    if (slash) return await slash.run(chat);
    if (questions.open) questions.answer(line);
    else await chat.send(line.trim());
    return undefined;
  }

  async function talk(): Promise<undefined> {
    if (earlier) await pickUp(earlier, chat, screen);
    for await (const line of screen.messages) {
      try {
        if (line.trim() && (await take(line)) === "leave") return;
      } catch (error) {
        // A script's later lines count on this one.
        if (!screen.live) throw error;
        noteError(error);
      }
    }
    if (screen.live) return;
    // The end of a pipe is no wish to stop what it asked for.
    questions.close();
    await chat.until(() => chat.turns.length === 0);
  }

  let interruption: Awaited<typeof interrupted> | undefined;
  try {
    interruption = await Promise.race([talk(), interrupted]);
  } finally {
    left = true;
    screen.close();
    // As with `run`, SIGTERM and SIGHUP leave the work to be resumed.
    if (!interruption || interruption.signal === "SIGINT") await chat.stop(chat.turns);
    await chat.noteWayBack();
  }
  return interruption?.exitCode ?? (screen.live ? EXIT.ok : chat.exitCode);
}
