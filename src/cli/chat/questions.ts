import { plain } from "../../core/text.ts";
import type { OpenOptions } from "../../library/options.ts";
import { note, paint } from "../output.ts";

const NOBODY = "The user has left. Decide for yourself, and say what you assumed.";

interface Question {
  readonly question: string;
  readonly choices: readonly string[];
  readonly resolve: (answer: string) => void;
}

/** What agents ask through `clarify`, put to the user one at a time. */
export class Questions {
  onAsked = () => {};
  #waiting: Question[] = [];
  #closed = false;

  get open(): boolean {
    return this.#waiting.length > 0;
  }

  readonly ask: NonNullable<OpenOptions["onClarify"]> = ({ question, choices }, signal) =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      if (this.#closed) return resolve(NOBODY);
      const entry = { question, choices, resolve };
      signal.addEventListener("abort", () => {
        this.#waiting = this.#waiting.filter((other) => other !== entry);
        reject(signal.reason);
      });
      if (this.#waiting.push(entry) === 1) this.#show();
      this.onAsked();
    });

  /** A number picks that choice, unless a choice is that very number. */
  answer(text: string): void {
    const asked = this.#waiting.shift();
    const typed = text.trim();
    const picks = /^\d+$/.test(typed) && !asked?.choices.includes(typed);
    asked?.resolve((picks && asked.choices[Number(typed) - 1]) || typed);
    this.#show();
  }

  /** No more input will come. */
  close(): void {
    this.#closed = true;
    for (const { resolve } of this.#waiting.splice(0)) resolve(NOBODY);
  }

  #show(): void {
    const [next] = this.#waiting;
    if (!next) return;
    const choices = next.choices.map((choice, i) => `  ${i + 1}. ${plain(choice)}`);
    const how = choices.length > 0 ? "Type a number, or your own answer." : "Type your answer.";
    note([paint("yellow", `? ${plain(next.question)}`), ...choices, paint("dim", `  ${how}`)].join("\n"));
  }
}
