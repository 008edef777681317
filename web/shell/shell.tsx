import { useLayoutEffect, useRef } from "preact/hooks";
import { signOut } from "../lib/api.ts";
import { shortId } from "../lib/format.ts";
import { useConnection } from "../lib/live.ts";
import { useRoute } from "../lib/route.ts";
import { TaskView } from "../task/view.tsx";
import { Empty } from "../ui/badges.tsx";
import { Page } from "../ui/page.tsx";
import { NewBriefView } from "../views/new-brief.tsx";
import { RunnersView } from "../views/runners.tsx";
import { SchedulesView } from "../views/schedules.tsx";
import { SpendView } from "../views/spend.tsx";
import { TasksView } from "../views/tasks.tsx";
import { VaultView } from "../views/vault.tsx";
import { Brand } from "./brand.tsx";

const SECTIONS = [
  { path: "/", title: "Tasks", View: TasksView },
  { path: "/schedules", title: "Schedules", View: SchedulesView },
  { path: "/vault", title: "Vault", View: VaultView },
  { path: "/runners", title: "Runners", View: RunnersView },
  { path: "/spend", title: "Spend", View: SpendView },
];

function pageAt(path: string, query: URLSearchParams) {
  const id = /^\/tasks\/([\w-]+)$/.exec(path)?.[1];
  if (id) return { section: "/", title: `Task ${shortId(id)}`, view: <TaskView key={id} id={id} /> };
  if (path === "/new") return { title: "New brief", view: <NewBriefView /> };
  const found = SECTIONS.find((section) => section.path === path);
  if (found) return { section: path, title: found.title, view: <found.View query={query} /> };
  const view = (
    <Page title="Not found">
      <Empty title="There is no such page">
        <a href="#/">See the tasks</a>
      </Empty>
    </Page>
  );
  return { title: "Not found", view };
}

export function Shell() {
  const { path, query } = useRoute();
  const isConnected = useConnection();
  const { section, title, view } = pageAt(path, query);
  const main = useRef<HTMLElement>(null);
  const shownPath = useRef(path);

  // As after a real navigation, the keyboard and a screen reader start from the new content.
  useLayoutEffect(() => {
    document.title = `${title} · depute`;
    if (shownPath.current === path) return;
    shownPath.current = path;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path, title]);

  return (
    <>
      <header class="top-bar">
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to content
        </button>
        <Brand />
        <nav aria-label="Sections">
          {SECTIONS.map(({ path, title }) => (
            <a key={path} href={`#${path}`} aria-current={path === section ? "page" : undefined}>
              {title}
            </a>
          ))}
        </nav>
        <button type="button" class="sign-out" onClick={signOut}>
          Sign out
        </button>
        <a class="button primary" href="#/new">
          New brief
        </a>
      </header>
      <div class="connection" role="status">
        {!isConnected && <p>Connection lost. Reconnecting… What you see may be out of date.</p>}
      </div>
      <main class="content" ref={main} tabIndex={-1} aria-label={title}>
        {view}
      </main>
    </>
  );
}
