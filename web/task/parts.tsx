import { Component, type ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { shortId } from "../lib/format.ts";
import { taskLink } from "../lib/route.ts";

export function Panel(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }) {
  const id = useId();
  return (
    <section class="card task-panel" aria-labelledby={id}>
      <header>
        <h2 id={id}>{props.title}</h2>
        <div class="row muted task-aside">{props.aside}</div>
      </header>
      {props.children}
    </section>
  );
}

export const IdLink = ({ id }: { id: string }) => (
  <a class="task-link" href={taskLink(id)}>
    <code>{shortId(id)}</code>
  </a>
);

export const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

interface ListProps<Item> {
  readonly items: readonly Item[];
  /** Rows are drawn again only when an item or this function is a new one. */
  readonly row: (item: Item) => ComponentChildren;
  /** A row's usual height, which stands in for it until it has been seen. */
  readonly rowPx: number;
}

const CHUNK_ROWS = 40;

class Chunk<Item> extends Component<ListProps<Item>> {
  override shouldComponentUpdate({ items, row }: ListProps<Item>) {
    const last = this.props;
    return row !== last.row || items.length !== last.items.length || items.some((item, at) => item !== last.items[at]);
  }

  override render({ items, row, rowPx }: ListProps<Item>) {
    return (
      <div class="task-chunk" style={{ containIntrinsicBlockSize: `auto ${items.length * rowPx}px` }}>
        {items.map(row)}
      </div>
    );
  }
}

/** The browser lays out only the chunks in sight, yet every row can be searched for and tabbed to. */
export function LongList<Item>({ items, ...rest }: ListProps<Item>) {
  const starts = Array.from({ length: Math.ceil(items.length / CHUNK_ROWS) }, (_, at) => at * CHUNK_ROWS);
  return (
    <>
      {starts.map((start) => (
        <Chunk key={start} items={items.slice(start, start + CHUNK_ROWS)} {...rest} />
      ))}
    </>
  );
}

/** A box that scrolls, by keyboard too. */
export const scrollBox = (label: string) => ({ role: "group", "aria-label": label, tabIndex: 0 }) as const;
