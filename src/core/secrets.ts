export interface Mask {
  (text: string): string;
  /** What it looks for. */
  spellings?(): readonly string[];
}

/** Stands where a known key was. File tools refuse to write it, so that a masked file never replaces the real one. */
export const MASKED = "[secret masked by depute]";

/** Shorter values are placeholders such as `ollama` or `not-needed`, and masking those would damage ordinary text. */
const SHORTEST_SECRET = 12;

export const worthMasking = (secrets: Iterable<string>): string[] =>
  [...new Set(secrets)].filter((secret) => secret.length >= SHORTEST_SECRET);

/** Masks exact values only: code that merely looks like a key is left alone. */
export function createMask(secrets: Iterable<string>): Mask {
  const known = worthMasking(secrets);
  const spellings = new Set(known.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]));
  const longestFirst = [...spellings].sort((a, b) => b.length - a.length);
  const mask = (text: string) => longestFirst.reduce((masked, secret) => masked.replaceAll(secret, MASKED), text);
  return Object.assign(mask, { spellings: () => longestFirst });
}

/** Masks text that comes in chunks, by holding back an end that the next chunk could make into a secret. */
export class MaskedStream {
  readonly #mask: Mask;
  #held = "";

  constructor(mask: Mask) {
    this.#mask = mask;
  }

  push(chunk: string): string {
    const text = this.#held + chunk;
    const secrets = this.#mask.spellings?.() ?? [];
    let cut = Math.min(text.length, ...secrets.map((secret) => startOfUnfinished(secret, text)));
    // The end of a whole secret may look like the start of another.
    for (let before = -1; cut !== before; ) {
      before = cut;
      for (const secret of secrets) {
        const at = text.indexOf(secret, cut - secret.length + 1);
        if (at >= 0) cut = Math.min(cut, at);
      }
    }
    this.#held = text.slice(cut);
    return this.#mask(text.slice(0, cut));
  }

  end(): string {
    const text = this.#mask(this.#held);
    this.#held = "";
    return text;
  }
}

function startOfUnfinished(secret: string, text: string): number {
  const first = secret.charAt(0);
  let at = text.indexOf(first, text.length - secret.length + 1);
  while (at >= 0 && !secret.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
  return at < 0 ? text.length : at;
}
