const squash = (word: string) => word.toLowerCase().replace(/[-_ ]/g, "");

/** Whether at most `edits` insertions, deletions, replacements or swaps turn one word into the other. */
function isWithin(a: string, b: string, edits: number): boolean {
  if (a === b) return true;
  if (edits === 0 || Math.abs(a.length - b.length) > edits) return false;
  let same = 0;
  while (a[same] === b[same]) same++;
  const skipping = (inA: number, inB: number) => isWithin(a.slice(same + inA), b.slice(same + inB), edits - 1);
  const swapped = a[same] === b[same + 1] && a[same + 1] === b[same];
  return skipping(1, 1) || skipping(1, 0) || skipping(0, 1) || (swapped && skipping(2, 2));
}

/** The known name that `word` most likely misspells or cuts short, if any. */
export function closestName(word: string, known: readonly string[]): string | undefined {
  const typed = squash(word);
  for (const edits of typed.length > 6 ? [0, 1, 2] : [0, 1]) {
    const match = known.find((name) => isWithin(typed, squash(name), edits));
    if (match) return match;
  }
  return word.includes("_") ? known.find((name) => name.startsWith(`${word}_`)) : undefined;
}
