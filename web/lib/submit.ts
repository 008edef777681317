import { useState } from "preact/hooks";
import { messageOf } from "../../src/core/errors.ts";

/** Sends a form, once at a time, and keeps the reason if it is refused. */
export function useSubmit(send: () => Promise<void>) {
  const [{ isBusy, error }, setState] = useState<{ isBusy?: boolean; error?: string }>({});
  function onSubmit(event: Event) {
    event.preventDefault();
    if (isBusy) return;
    setState({ isBusy: true });
    send().then(
      () => setState({}),
      (error) => setState({ error: messageOf(error) }),
    );
  }
  return { onSubmit, isBusy, error };
}
