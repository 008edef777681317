export type Labels = Readonly<Record<string, string>>;

export interface Sample {
  /** A histogram's samples end their name in `_bucket`, `_sum` or `_count`. */
  readonly suffix?: string;
  readonly labels: Labels;
  readonly value: number;
}

/** A family of series, in Prometheus's terms. */
export interface Metric {
  readonly name: string;
  readonly type: "counter" | "gauge" | "histogram";
  readonly help: string;
  readonly samples: readonly Sample[];
}

const MOST_VALUES = 100;
const LONGEST_VALUE = 120;

const keyOf = (labels: Labels): string => Object.values(labels).join("\0");

/** Sums by label. Callers and models choose some of the values, so past a hundred a label's new ones are `other`. */
export class Series {
  readonly #sums = new Map<string, { labels: Labels; value: number }>();
  readonly #known = new Map<string, Set<string>>();

  add(labels: Labels = {}, amount = 1): void {
    (this.#sums.get(keyOf(labels)) ?? this.#sumFor(labels)).value += amount;
  }

  get samples(): Sample[] {
    return [...this.#sums.values()].map((sum) => ({ ...sum }));
  }

  #sumFor(given: Labels) {
    const labels = Object.fromEntries(Object.entries(given).map(([name, text]) => [name, this.#bounded(name, text)]));
    const sum = this.#sums.get(keyOf(labels)) ?? { labels, value: 0 };
    this.#sums.set(keyOf(labels), sum);
    return sum;
  }

  #bounded(name: string, value: string): string {
    const known = this.#known.get(name) ?? new Set();
    if (known.has(value)) return value;
    if (known.size >= MOST_VALUES || value.length > LONGEST_VALUE) return "other";
    this.#known.set(name, known.add(value));
    return value;
  }
}
