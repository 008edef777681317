import { useState } from "preact/hooks";
import { messageOf } from "../../src/core/errors.ts";

/** Runs one request at a time, and keeps the reason if it is refused. `busy` is the name of the one under way. */
export function useAction() {
  const [{ busy, error }, setState] = useState<{ busy?: string; error?: string }>({});
  function act(name: string, work: () => Promise<unknown>): void {
    if (busy) return;
    setState({ busy: name });
    work().then(
      () => setState({}),
      (failure) => setState({ error: messageOf(failure) }),
    );
  }
  return { busy, error, act };
}

/** The same for a form. */
export function useSubmit(send: () => Promise<void>) {
  const { busy, error, act } = useAction();
  function onSubmit(event: Event) {
    event.preventDefault();
    act("submit", send);
  }
  return { onSubmit, isBusy: busy !== undefined, error };
}
