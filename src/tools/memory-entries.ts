export const SEPARATOR = "\n§\n";

export interface Change {
  readonly action?: "add" | "replace" | "remove";
  readonly content?: string;
  readonly old_text?: string;
}

const tidy = (text: string) => text.replace(/\r\n?/g, "\n").normalize().trim();

export function parseEntries(text: string): string[] {
  const entries = tidy(text).split(/^[^\S\n]*§[^\S\n]*$/m);
  return [...new Set(entries.map((entry) => entry.trim()).filter(Boolean))];
}

/** The entries after all the changes, or else why one of them cannot be made. */
export function changeEntries(before: readonly string[], changes: readonly Change[]): string[] | string {
  let entries = [...before];
  for (const { action, content = "", old_text = "" } of changes) {
    if (!action) return "Give an action (add, replace or remove), or operations.";
    const added = action === "remove" ? [] : parseEntries(content);
    if (action !== "remove" && added.length === 0) return `${action} needs content.`;
    if (action === "add") entries.push(...added);
    else {
      const part = tidy(old_text);
      if (!part) return `${action} needs old_text, a part of the entry.`;
      const [match, ...others] = entries.includes(part) ? [part] : entries.filter((entry) => entry.includes(part));
      if (match === undefined) return `No entry holds ${JSON.stringify(part)}. Quote one of current_entries.`;
      if (others.length > 0) return `Several entries hold ${JSON.stringify(part)}. Quote more of one.`;
      entries.splice(entries.indexOf(match), 1, ...added);
    }
    entries = [...new Set(entries)];
  }
  return entries;
}
