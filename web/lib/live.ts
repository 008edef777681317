import { createParser } from "eventsource-parser";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { messageOf } from "../../src/core/errors.ts";
import type { Changed } from "../../src/doors/dashboard/shapes.ts";
import { api, request } from "./api.ts";

/** With no ids, anything may have changed, as after a lost connection. */
type Listener = (ids?: readonly string[]) => void;

const listeners = new Set<Listener>();
const RECONNECT_MS = 1000;
/** The server sends something every 10 s. */
const SILENCE_MS = 25_000;

/** Keeps the page's one stream of changes open, and says whether it is. */
export function useConnection(): boolean {
  const [isConnected, setConnected] = useState(true);
  useEffect(() => {
    const leaving = new AbortController();
    (async () => {
      while (!leaving.signal.aborted) {
        await listen(leaving.signal, () => setConnected(true)).catch(() => {});
        setConnected(false);
        await new Promise((resume) => setTimeout(resume, RECONNECT_MS));
      }
    })();
    return () => leaving.abort();
  }, []);
  return isConnected;
}

async function listen(leaving: AbortSignal, onOpen: () => void): Promise<void> {
  const tell: Listener = (ids) => {
    for (const listener of listeners) listener(ids);
  };
  const silent = new AbortController();
  const { body } = await request("/changes", undefined, AbortSignal.any([leaving, silent.signal]));
  onOpen();
  tell();
  const parser = createParser({ onEvent: ({ data }) => tell((JSON.parse(data) as Changed).ids) });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  while (reader) {
    const timer = setTimeout(() => silent.abort(), SILENCE_MS);
    const { value, done } = await reader.read().finally(() => clearTimeout(timer));
    if (done) return;
    parser.feed(value);
  }
}

/** Calls `load` now and after each change to the task, or to any. One call at a time, and the last change is never missed. */
export function onChange(
  taskId: string | undefined,
  load: () => Promise<void>,
  pauseMs = 50,
  everyMs?: number,
): () => void {
  let state: "idle" | "loading" | "stale" | "ended" = "idle";
  async function refresh() {
    if (state === "loading") state = "stale";
    if (state !== "idle") return;
    state = "loading";
    await load();
    setTimeout(() => {
      if (state === "ended") return;
      const isStale = state === "stale";
      state = "idle";
      if (isStale) void refresh();
    }, pauseMs);
  }
  const listener: Listener = (ids) => {
    if (!ids || !taskId || ids.includes(taskId)) void refresh();
  };
  listeners.add(listener);
  const timer = everyMs && setInterval(refresh, everyMs);
  void refresh();
  return () => {
    state = "ended";
    listeners.delete(listener);
    clearInterval(timer);
  };
}

export interface Loaded<Value> {
  readonly value?: Value;
  readonly error?: string;
}

/** The reply to a GET, kept current. `everyMs` is for what changes without any task changing. */
export function useLive<Value>(path: string, options: { taskId?: string; pauseMs?: number; everyMs?: number } = {}) {
  const { taskId, pauseMs, everyMs } = options;
  const [loaded, setLoaded] = useState<Loaded<Value> & { path?: string }>({});
  // A plain effect would wait for the paint before it asks.
  useLayoutEffect(() => {
    const leaving = new AbortController();
    async function load() {
      try {
        setLoaded({ path, value: await api<Value>(path, undefined, leaving.signal) });
      } catch (error) {
        if (leaving.signal.aborted) return;
        setLoaded((last) => ({ path, value: last.path === path ? last.value : undefined, error: messageOf(error) }));
      }
    }
    const stop = onChange(taskId, load, pauseMs, everyMs);
    return () => {
      leaving.abort();
      stop();
    };
  }, [path, taskId, pauseMs, everyMs]);
  return (loaded.path === path ? loaded : {}) satisfies Loaded<Value> as Loaded<Value>;
}
