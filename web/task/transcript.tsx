import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { oneLine, plain } from "../lib/format.ts";
import { Badge, Problem } from "../ui/badges.tsx";
import { failureOf, fieldsOf, subjectOf } from "./calls.ts";
import { counted, IdLink, LongList, Panel, scrollBox } from "./parts.tsx";
import type { CallStep, Step } from "./steps.ts";

const LINKS_SHOWN = 8;
const NEAR_END_PX = 24;
const clock = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const elementId = (step: Step) => `step-${step.index}`;

/** Unfolds a step and moves the reader to it. */
export function reveal(step: Step): void {
  const element = document.getElementById(elementId(step));
  element?.querySelector("details")?.setAttribute("open", "");
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: "center" });
}

const Fields = ({ json }: { json: string }) => (
  <dl class="task-fields">
    {Object.entries(fieldsOf(json))
      .filter(([, value]) => value !== null)
      .map(([name, value]) => (
        <div key={name}>
          <dt>{oneLine(name)}</dt>
          <dd>
            <pre>{plain(typeof value === "string" ? value.trimEnd() : JSON.stringify(value, null, 2))}</pre>
          </dd>
        </div>
      ))}
  </dl>
);

function Call({ step: { call, output, byJudge } }: { step: CallStep }) {
  const [isOpen, setOpen] = useState(false);
  const failure = output && failureOf(output);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="task-summary">
        <strong>{`${byJudge ? "Judge: " : ""}${oneLine(call.name, 40)}`}</strong>
        <code class="clip muted">{oneLine(subjectOf(call), 160)}</code>
        {failure && <Badge tone="bad">{failure}</Badge>}
        {output === undefined && <Badge tone="quiet">no result yet</Badge>}
      </summary>
      {isOpen && (
        <div class="task-call">
          <Fields json={call.arguments} />
          {output !== undefined && <Fields json={output} />}
        </div>
      )}
    </details>
  );
}

function Body({ step }: { step: Step }) {
  if (step.kind === "call") return <Call step={step} />;
  if (step.kind !== "note") {
    return (
      <div class={`task-${step.kind}`}>
        <strong>{step.byJudge ? (step.kind === "said" ? "Judge" : "To the judge") : step.label}</strong>
        <p class="task-text">{plain(step.text).trim()}</p>
      </div>
    );
  }
  const { label, tone, text, tasks = [] } = step;
  return (
    <div class="row">
      <span class={`status ${tone}`}>{label}</span>
      {tasks.slice(0, LINKS_SHOWN).map((id) => (
        <IdLink key={id} id={id} />
      ))}
      {tasks.length > LINKS_SHOWN && <span class="muted">and {tasks.length - LINKS_SHOWN} more</span>}
      {text && <span class="task-text muted">{plain(text)}</span>}
    </div>
  );
}

const stepRow = (step: Step) => (
  <div key={step.index} id={elementId(step)} class="task-step" tabIndex={-1}>
    <time class="wide-only">{clock.format(step.at)}</time>
    <Body step={step} />
  </div>
);

/** Keeps a box scrolled to its end as its content grows, until the reader scrolls up or turns to a step. */
function useFollowing() {
  const box = useRef<HTMLDivElement>(null);
  const [isFollowing, setFollowing] = useState(true);
  useEffect(() => {
    const element = box.current;
    if (!element) return;
    let [lastTop, lastHeight] = [element.scrollTop, element.clientHeight];
    element.onscroll = () => {
      const { scrollTop, scrollHeight, clientHeight } = element;
      const isAtEnd = scrollHeight - clientHeight - scrollTop < NEAR_END_PX;
      // A resized box scrolls too, which is not the reader's doing.
      const hasLeft = !isAtEnd && scrollTop < lastTop && clientHeight === lastHeight;
      if (hasLeft || (isAtEnd && scrollTop > lastTop)) setFollowing(isAtEnd);
      [lastTop, lastHeight] = [scrollTop, clientHeight];
    };
    element.addEventListener("focusin", ({ target }) => {
      if (target !== element) setFollowing(false);
    });
  }, []);
  useLayoutEffect(() => {
    const element = box.current;
    if (!isFollowing || !element?.firstElementChild) return;
    const observer = new ResizeObserver(() => element.scrollTo({ top: element.scrollHeight }));
    observer.observe(element);
    observer.observe(element.firstElementChild);
    return () => observer.disconnect();
  }, [isFollowing]);
  return { box, isFollowing, follow: () => setFollowing(true) };
}

export function Transcript({ steps, error }: { steps: readonly Step[]; error?: string }) {
  const { box, isFollowing, follow } = useFollowing();
  const aside = (
    <>
      {!isFollowing && (
        <button type="button" class="task-link" onClick={follow}>
          Jump to the end
        </button>
      )}
      {counted(steps.length, "step")}
    </>
  );
  return (
    <Panel title="Transcript" aside={aside}>
      <Problem error={error} />
      <div ref={box} class="task-scroll task-steps" {...scrollBox("Steps")}>
        <div>
          <LongList items={steps} row={stepRow} rowPx={28} />
        </div>
      </div>
    </Panel>
  );
}
