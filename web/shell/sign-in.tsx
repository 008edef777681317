import { useEffect, useRef } from "preact/hooks";
import { useSubmit } from "../lib/action.ts";
import { signIn } from "../lib/api.ts";
import { Problem } from "../ui/badges.tsx";
import { Brand } from "./brand.tsx";

export function SignIn({ refusal, onSignedIn }: { refusal?: string; onSignedIn: () => void }) {
  const key = useRef<HTMLInputElement>(null);
  const { onSubmit, isBusy, error } = useSubmit(() =>
    signIn({ key: key.current?.value.trim() ?? "" }).then(onSignedIn),
  );
  useEffect(() => {
    document.title = "Sign in · depute";
    key.current?.focus();
  }, []);
  return (
    <main class="sign-in">
      <Brand />
      <form class="card stack padded" onSubmit={onSubmit}>
        <h1>Sign in</h1>
        <div class="field">
          <label for="key">API key</label>
          <input
            id="key"
            ref={key}
            type="password"
            autocomplete="current-password"
            aria-describedby="key-help"
            required
          />
          <p id="key-help" class="aside">
            The server's <code>API_SERVER_KEY</code>. Or run <code>depute ui</code>, which opens this page signed in.
          </p>
        </div>
        <Problem error={error ?? refusal} />
        <button type="submit" class="primary" disabled={isBusy}>
          Sign in
        </button>
      </form>
    </main>
  );
}
