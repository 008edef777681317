import type { Message } from "./message.ts";

/** What the model is sent. The journal keeps every message whole; trimming and compacting change only this view. */
export interface Conversation {
  messages: Message[];
  /** The size of `messages`. */
  chars: number;
  /** The provider's last count, and what `chars` was then. */
  measured?: { readonly tokens: number; readonly chars: number };
}

export function sizeOf(message: Message): number {
  const calls = message.role === "assistant" ? message.calls : [];
  return calls.reduce((sum, call) => sum + call.arguments.length, message.text.length);
}

export const sizeOfAll = (messages: readonly Message[]): number =>
  messages.reduce((sum, message) => sum + sizeOf(message), 0);

export function addMessage(conversation: Conversation, message: Message): void {
  conversation.messages.push(message);
  conversation.chars += sizeOf(message);
}

export function replaceMessages(conversation: Conversation, messages: Message[]): void {
  conversation.messages = messages;
  conversation.chars = sizeOfAll(messages);
}

/** Keeps the start and the end, where commands and errors say most. */
export function excerpt(text: string, chars: number): string {
  if (text.length <= chars) return text;
  const gap = `\n[… ${text.length - chars} characters cut …]\n`;
  const kept = Math.max(0, chars - gap.length);
  const head = Math.ceil(kept * 0.6);
  // A cut may fall inside a surrogate pair, and providers refuse half of one.
  return (text.slice(0, head) + gap + text.slice(text.length - kept + head)).toWellFormed();
}

/** Cuts the tool results before an index. They stay JSON, like every other result. */
export const withTrimmedResults = (messages: readonly Message[], before: number, chars: number): Message[] =>
  messages.map((message, index) => {
    if (index >= before || message.role !== "tool" || message.text.length <= chars) return message;
    const note = "Cut to save context. Ask again, for less, if you need it.";
    const text = JSON.stringify({ trimmed: note, excerpt: excerpt(message.text, Math.floor(chars * 0.6)) });
    return text.length < message.text.length ? { ...message, text } : message;
  });
