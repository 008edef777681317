import type { ComponentChildren } from "preact";
import { fromNow, plain } from "../lib/format.ts";
import { taskLink } from "../lib/route.ts";
import { Problem } from "./badges.tsx";

/** How often to reload what changes with the clock alone. */
export const SLOWLY = { everyMs: 5000, pauseMs: 1000 };

interface PageProps {
  readonly title: string;
  readonly about?: ComponentChildren;
  readonly error?: string;
  readonly children?: ComponentChildren;
}

export const Page = ({ title, about, error, children }: PageProps) => (
  <div class="stack">
    <div class="page-head">
      <h1>{title}</h1>
      {about && <div class="muted">{about}</div>}
    </div>
    <Problem error={error} />
    {children}
  </div>
);

export const Figures = ({ of }: { of: Record<string, string | number> }) => (
  <dl class="card figures">
    {Object.entries(of).map(([name, value]) => (
      <div key={name}>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);

/** The title is made on demand, since loading a locale's calendar would hold up the first rows. */
export const When = ({ at }: { at: string }) => (
  <time dateTime={at} onPointerEnter={({ currentTarget }) => (currentTarget.title = new Date(at).toLocaleString())}>
    {fromNow(at)}
  </time>
);

/** Only text, where there is no task. */
export const TaskLink = ({ id, text }: { id: string | null; text: string }) =>
  id ? <a href={taskLink(id)}>{plain(text)}</a> : <span>{plain(text)}</span>;
