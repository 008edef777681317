/** Matches what stands in for a code span, and for a quotation. */
export const CODE = "\uE000\\d+\uE002";
const QUOTE = "\uE001\\d+\uE002";
export const SPAN = `(?:${CODE}|${QUOTE})`;

/** A bullet whose code spans and quotations are tokens, so that no "and" or "never" inside one is read as prose. */
export interface Spans {
  readonly prose: string;
  /** Puts the spans back as they were written. */
  written(prose: string): string;
  /** The inside of a lone span, or else the words as they were written. */
  value(prose: string): string;
}

const SPANS = /(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)|"([^"`]*)"|“([^”`]*)”|(?<!\w)'([^'`]*)'(?!\w)|[\uE000-\uE002]/g;

export function hideSpans(text: string): Spans {
  const spans = new Map<string, { written: string; value: string }>();
  const prose = text.replace(
    SPANS,
    (written, _fence, code?: string, double?: string, curly?: string, single?: string) => {
      const token = `${code === undefined ? "\uE001" : "\uE000"}${spans.size}\uE002`;
      spans.set(token, { written, value: code?.replace(/^ (.+) $/, "$1") ?? double ?? curly ?? single ?? written });
      return token;
    },
  );
  const tokens = new RegExp(SPAN, "g");
  const written = (part: string) => part.replace(tokens, (token) => spans.get(token)?.written ?? token);
  return { prose, written, value: (part) => spans.get(part)?.value ?? written(part) };
}

export const isCode = (prose: string): boolean => new RegExp(`^${CODE}$`).test(prose);

/** A pattern that must match all of a clause, in any case. */
export const whole = (pattern: string): RegExp => new RegExp(`^(?:${pattern})$`, "i");
