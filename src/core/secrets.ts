export type Mask = (text: string) => string;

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
  return (text) => longestFirst.reduce((masked, secret) => masked.replaceAll(secret, MASKED), text);
}
