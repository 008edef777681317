export interface Size {
  readonly columns: number;
  readonly rows: number;
}

/** Where a chat is read and written: a terminal, or a pair of pipes. */
export interface Screen {
  /** Whether lines come from someone who sees the answers, and not from a script that was written beforehand. */
  readonly live: boolean;
  /** Ends when the input does. */
  readonly messages: AsyncIterable<string>;
  /** Shows an answer for good. */
  say(text: string): void;
  /** Puts an earlier message within reach of the up arrow. */
  remember(message: string): void;
  close(): void;
}

export interface ScreenEvents {
  /** What is going on now, drawn above the prompt and within `size`. */
  activity(size: Size): string;
  /** Ctrl-C with nothing typed. */
  interrupt(): void;
}
