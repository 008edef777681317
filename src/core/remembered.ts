const MOST_REMEMBERED = 2000;

/** Memoises a pure function of one text. It forgets everything when full, so a long-lived process does not grow. */
export function remembered<Value>(compute: (key: string) => Value): (key: string) => Value {
  const known = new Map<string, Value>();
  return (key) => {
    if (known.has(key)) return known.get(key) as Value;
    if (known.size >= MOST_REMEMBERED) known.clear();
    const value = compute(key);
    known.set(key, value);
    return value;
  };
}

/** Memoises a look at the disk until the event loop's next turn: tasks that start together ask the same things. */
export function rememberedThisTurn<Value>(look: (key: string) => Value): (key: string) => Value {
  let recall: ((key: string) => Value) | undefined;
  return (key) => {
    if (!recall) setImmediate(() => (recall = undefined));
    recall ??= remembered(look);
    return recall(key);
  };
}
