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

/** Sums by label. Callers and models choose some of the values, so past a hundred a label's new ones are `other`. */
export class Series {
  readonly #sums = new Map<string, { labels: Labels; value: number }>();
  readonly #known = new Map<string, Set<string>>();

  add(given: Labels = {}, amount = 1): void {
    const labels = Object.fromEntries(Object.entries(given).map(([name, text]) => [name, this.#bounded(name, text)]));
    const key = JSON.stringify(labels);
    this.#sums.set(key, { labels, value: (this.#sums.get(key)?.value ?? 0) + amount });
  }

  get samples(): Sample[] {
    return [...this.#sums.values()];
  }

  #bounded(name: string, value: string): string {
    const known = this.#known.get(name) ?? new Set();
    if (known.has(value)) return value;
    if (known.size >= MOST_VALUES || value.length > LONGEST_VALUE) return "other";
    this.#known.set(name, known.add(value));
    return value;
  }
}
