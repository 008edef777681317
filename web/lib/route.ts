import { useEffect, useState } from "preact/hooks";

function current() {
  const [, path, query] = /^#?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { path: path || "/", query: new URLSearchParams(query) };
}

/** The hash, as in `#/?status=failed`. */
export function useRoute() {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const update = () => setRoute(current());
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

export const taskLink = (id: string): string => `#/tasks/${encodeURIComponent(id)}`;

/** A link to this view with some of its query changed. An empty value is removed. */
export function linkWith(changes: Record<string, string>): string {
  const { path, query } = current();
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return query.size > 0 ? `#${path}?${query}` : `#${path}`;
}
