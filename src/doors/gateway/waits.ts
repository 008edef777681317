import type { Context } from "hono";
import { streamSSE } from "hono/streaming";

const KEEP_ALIVE_MS = 10_000;

export type Write = (text: string) => Promise<unknown>;

/** JSON holds no raw line break, so no text can end its frame early. */
export const frame = (data: unknown, id?: string): string =>
  `${id ? `id: ${id}\n` : ""}data: ${JSON.stringify(data)}\n\n`;

/** The requests that are waiting on a task. A wait ends when its client leaves or the server closes; the task goes on. */
export class Waits {
  readonly #closing: AbortSignal;
  readonly #open = new Set<() => void>();

  constructor(closing: AbortSignal) {
    this.#closing = closing;
    closing.addEventListener("abort", () => {
      for (const end of this.#open) end();
    });
  }

  async during<Result>(c: Context, wait: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const { signal: left } = c.req.raw;
    const controller = new AbortController();
    const end = () => controller.abort();
    if (left.aborted || this.#closing.aborted) end();
    left.addEventListener("abort", end);
    this.#open.add(end);
    try {
      return await wait(controller.signal);
    } finally {
      left.removeEventListener("abort", end);
      this.#open.delete(end);
    }
  }
}

/** Server-sent events, with comments to keep a quiet connection open. */
export function eventStream(c: Context, produce: (write: Write) => Promise<void>): Response {
  c.header("x-accel-buffering", "no");
  return streamSSE(c, async (stream) => {
    const keepAlive = setInterval(() => stream.write(": keep-alive\n\n"), KEEP_ALIVE_MS);
    await produce((text) => stream.write(text)).finally(() => clearInterval(keepAlive));
  });
}
