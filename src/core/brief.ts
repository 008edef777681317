/** One bullet that the work is graded against. */
export interface Requirement {
  /** `req-1`, `req-2`, … in the brief's order. */
  readonly id: string;
  /** Inline Markdown on one line, without its marker, checkbox or number. */
  readonly text: string;
  /** `out_of_scope` bullets name what must not be done, without saying "do not". */
  readonly section: "acceptance" | "deliverable" | "constraint" | "out_of_scope";
  /** Withheld from the worker. */
  readonly hidden: boolean;
}

/** What is asked. */
export interface Brief {
  /** One line, for lists. */
  readonly title: string;
  /** All that the worker is told: goal, context and bullets, but no hidden checks. */
  readonly text: string;
  readonly requirements: readonly Requirement[];
  /** Front matter and `**Key:** value` lines, by lower-case key. */
  readonly fields: Readonly<Record<string, string>>;
}
