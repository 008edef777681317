import type { TaskSpec } from "../../core/task.ts";
import { oneLine, plain } from "../../core/text.ts";
import type { TaskHandle } from "../../library/api.ts";
import { specOf } from "../../library/specs/spec-of.ts";
import { count } from "../format.ts";
import { note, paint } from "../output.ts";
import type { Chat } from "./chat.ts";
import type { Screen } from "./screen.ts";

const TURNS_SHOWN = 5;

/** Picks a session up at its latest task: shows how it went, and attends that task if it has not ended. */
export async function pickUp(latest: TaskHandle, chat: Chat, screen: Screen): Promise<void> {
  const turns: { handle: TaskHandle; message: string }[] = [];
  for (let handle: TaskHandle | undefined = latest; handle; ) {
    const spec: TaskSpec = await specOf(handle);
    turns.unshift({ handle, message: spec.brief.text.trim() });
    handle = spec.follows ? await chat.depute.task(spec.follows) : undefined;
  }
  chat.session = turns.map(({ handle }) => handle);
  for (const { message } of turns) screen.remember(message);

  if (screen.live) {
    if (turns.length > TURNS_SHOWN) note(paint("dim", `… ${count(turns.length - TURNS_SHOWN, "earlier turn")}`));
    for (const { handle, message } of turns.slice(-TURNS_SHOWN)) {
      const { result, exit_reason } = await handle.status();
      note(`${paint("cyan", "›")} ${oneLine(message, 500)}`);
      if (exit_reason) screen.say(plain(result ?? "").trimEnd() || paint("dim", `(${exit_reason})`));
    }
  }
  const { exit_reason, orphaned } = await latest.status();
  if (orphaned) note("The last task was cut off. Taking it over.");
  if (!exit_reason) chat.attend(orphaned ? await chat.depute.resume(latest.id) : latest);
}
