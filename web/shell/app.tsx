import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../src/core/errors.ts";
import { isSignedIn, signIn } from "../lib/api.ts";
import { Shell } from "./shell.tsx";
import { SignIn } from "./sign-in.tsx";

/** Takes the ticket that `depute ui` put in the URL, leaving it in neither the address bar nor the history. */
function takeTicket(): string | null {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (ticket !== null) location.replace("#/");
  return ticket;
}

export function App() {
  const [ticket, setTicket] = useState(takeTicket);
  const [isIn, setIn] = useState(isSignedIn);
  const [refusal, setRefusal] = useState<string>();

  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    // "storage" is another tab signing in or out.
    for (const name of ["signedout", "storage"]) addEventListener(name, () => setIn(isSignedIn()), { signal });
    addEventListener("hashchange", () => setTicket((held) => takeTicket() ?? held), { signal });
    return () => leaving.abort();
  }, []);

  useEffect(() => {
    if (ticket === null) return;
    void signIn({ ticket })
      .catch((error) => setRefusal(messageOf(error)))
      .then(() => {
        setIn(isSignedIn());
        setTicket(null);
      });
  }, [ticket]);

  useEffect(() => {
    if (isIn) setRefusal(undefined);
  }, [isIn, refusal]);

  if (ticket !== null) return null;
  return isIn ? <Shell /> : <SignIn refusal={refusal} onSignedIn={() => setIn(true)} />;
}
